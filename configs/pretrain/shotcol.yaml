# ShotCoL (Chen et al., CVPR 2021) as SCRL's paper compares with it: the positive is the most similar nearby shot,
# chosen within the batch, and both views change colour.
batch: 1024
encoder:
  framing: centre
optimizer:
  rate_batch: 1024
positives:
  name: nearest
augmentation:
  asymmetric: false
save_every: 1000
