# Adapts DINOv2-small to a small library on modest hardware: only its last three blocks learn, and slowly. Give
# --labels if you have any, and heed the run's last word on whether the encoder got better.
epochs: 10
batch: 32
clip_length: 8
encoder:
  backbone: vit_small_patch14_dinov2.lvd142m
  fusion: pool
  frozen: 10
objective:
  hidden: 1024
  dim: 256
  batch_norm: true
  queue: 4096
  momentum: 0.99
  temperature: 0.2
optimizer:
  name: adamw
  rate: 0.00003
  weight_decay: 0
  warmup: 0.1
validate_every: 100
