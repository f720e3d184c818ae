# BackTAL with its authors' settings for ActivityNet 1.2.
method: backtal
epochs: 25
least_steps: 0
batch: 128
seed: 5
held_out: 0
centring: 0
motion: false
optimizer:
  name: adam
  rate: 0.0002
  weight_decay: 0.0005
  schedule: constant
  warmup: 0
backtal:
  length: 100
  width: 2048
  dropout: 0.7
  affinity_weight: 0.8
  affinity_convolution: true
  exclusion_weight: 0
  curves: logits
  top: 0.6
  separation_top: 0.2
  separation_weight: 0.1
  class_threshold: 0.1
  last_threshold: 0.125
  margin: 20
  class_weight: 0.6
  suppression: 0.7
  trim: 0.02
  whole_video: 0.6
