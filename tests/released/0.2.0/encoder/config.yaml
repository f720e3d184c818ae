steps: 8
epochs: 100.0
least_steps: 0
batch: 8
accumulate: 1
seed: 0
optimizer:
  name: adamw
  rate: 0.005
  rate_batch: null
  weight_decay: 0.05
  schedule: cosine
  warmup: 0.05
precision: fp32
workers: null
compile: false
log_every: 10
save_every: 4
validate_every: 500
tensorboard: false
encoder:
  backbone: tiny_backbone
  pretrained: false
  fusion: stack
  size: 16
  framing: centre
  frozen: 0
objective:
  name: moco
  hidden: 16
  dim: 8
  batch_norm: true
  temperature: 0.2
  momentum: 0.97
  queue: 1024
  queue_keys: own
positives:
  name: soft_centre
  clusters: null
  own_weight: 0.5
  window: 8
  warmup: 0.4
  scope: process
augmentation:
  asymmetric: false
  min_area: 0.35
  jitter: 1.0
  grey: 0.35
  blur: 0.5
split: train
clip_shuffling: true
clip_length: 4
