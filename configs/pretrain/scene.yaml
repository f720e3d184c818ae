# The scrl recipe, with positives that stay inside a scene. Its notes on the batch hold here too.
batch: 1024
encoder:
  framing: centre
optimizer:
  rate_batch: 1024
positives:
  name: soft_scene
save_every: 1000
