# Adapts DINOv2-small, or any other backbone, to a small library: only its last layers learn, and slowly. The run hands
# back its best encoder on held-out shots, which may be the one that it began with. Give --labels if you have any.
epochs: 10
batch: 32
clip_length: 8
keep: best
freeze_statistics: true
encoder:
  backbone: vit_small_patch14_dinov2.lvd142m
  fusion: pool
  frozen: -4
objective:
  hidden: 1024
  dim: 256
  batch_norm: true
  queue: 4096
  momentum: 0.99
  temperature: 0.2
positives:
  name: soft_scene
optimizer:
  name: adamw
  rate: 0.00003
  weight_decay: 0
  warmup: 0.1
validate_every: null
