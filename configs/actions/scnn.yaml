# Segment-CNN at a size that trains on a CPU. Each of its three stages takes this many steps.
method: scnn
epochs: 20
least_steps: 500
batch: 64
log_every: 20
optimizer:
  rate: 0.001
