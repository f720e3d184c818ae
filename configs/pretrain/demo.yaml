# A very small encoder from scratch, for the generated films. It must learn to look past colour in about a minute, so
# both views change colour strongly, and clusters are trusted only once it has begun to. It changes so fast that old
# keys would mislead it, so the queue is short and the key encoder follows closely.
steps: 900
batch: 64
clip_length: 4
encoder:
  backbone: test_resnet
  pretrained: false
  size: 48
  framing: centre
objective:
  hidden: 256
  dim: 64
  batch_norm: true
  queue: 256
  momentum: 0.9
  temperature: 0.2
positives:
  name: soft_scene
  warmup: 0.3
augmentation:
  asymmetric: false
  jitter: 1.0
  grey: 0.35
  min_area: 0.35
optimizer:
  name: adamw
  rate: 0.003
  schedule: steps
  weight_decay: 0.05
  warmup: 0.05
