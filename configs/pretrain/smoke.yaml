# A tiny run that needs no download, for checking an installation or a launch command.
steps: 20
batch: 16
clip_length: 4
encoder:
  backbone: test_resnet
  pretrained: false
  size: 64
objective:
  hidden: 128
  dim: 64
  queue: 256
  momentum: 0.99
log_every: 2
save_every: 4
