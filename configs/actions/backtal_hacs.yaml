# BackTAL with its authors' settings for HACS.
method: backtal
epochs: 8
least_steps: 0
batch: 64
seed: 5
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
  length: 200
  width: 2048
  dropout: 0.7
  affinity_weight: 0.8
  affinity_convolution: true
  exclusion_weight: 0
  curves: logits
  top: 0.6
  separation_top: 0.2
  separation_weight: 0.1
  class_threshold: 0.075
  last_threshold: 0.175
  margin: 200
  class_weight: 0.6
  suppression: 0.71
  trim: 0.02
  whole_video: 0.6
