# Segment-CNN at a size that trains on a CPU. It is the localisation network alone, shown more background.
method: scnn
epochs: 20
least_steps: 500
batch: 64
log_every: 20
optimizer:
  rate: 0.001
