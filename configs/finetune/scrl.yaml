# SCRL's BiLSTM, trained as its authors' code trains it.
head:
  name: bilstm
epochs: 200
least_steps: 0
batch: 12
optimizer:
  name: sgd
  rate: 0.1
  weight_decay: 0.0001
  schedule: steps
  warmup: 0
boundary_weight: 4
scene_shuffling: true
choose_by: f1
