# BackTAL with its authors' settings for THUMOS14.
method: backtal
epochs: 40
least_steps: 0
batch: 16
seed: 38
held_out: 0
centring: 0
motion: false
optimizer:
  name: adam
  rate: 0.0001
  weight_decay: 0.0005
  schedule: constant
  warmup: 0
backtal:
  length: 750
  width: 2048
  dropout: 0.7
  affinity_weight: 0.8
  affinity_convolution: true
  exclusion_weight: 0
  curves: logits
  top: 0.125
  separation_top: 0.125
  separation_weight: 1
  class_threshold: 0.25
  last_threshold: 0.225
  margin: 0.25
  class_weight: 0.2
  suppression: 0.55
  magnitude_proposals: true
