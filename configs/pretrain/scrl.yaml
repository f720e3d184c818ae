# SCRL (Wu et al., CVPR 2022) from ImageNet weights. The paper spreads the batch over 8 GPUs; on fewer, set
# accumulate to 8 divided by their number, so that each k-means still sees 128 shots.
batch: 1024
encoder:
  framing: centre
optimizer:
  rate_batch: 1024
save_every: 1000
