# A small encoder from scratch, for the generated films.
steps: 400
batch: 64
encoder:
  backbone: resnet10t
  pretrained: false
  size: 64
objective:
  hidden: 512
  dim: 128
  queue: 1024
  momentum: 0.97
  temperature: 0.2
optimizer:
  name: adamw
  rate: 0.002
  weight_decay: 0.05
  warmup: 0.05
