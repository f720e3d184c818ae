# ShotCoL's MLP. No code was released, so the optimiser's settings are ours.
head:
  name: mlp
epochs: 20
batch: 256
optimizer:
  rate: 0.0003
  weight_decay: 0.05
boundary_weight: 4
