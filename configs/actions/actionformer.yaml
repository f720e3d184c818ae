# ActionFormer at a size that trains on a CPU.
method: actionformer
epochs: 50
least_steps: 900
batch: 16
log_every: 20
scale_each: true
optimizer:
  rate: 0.003
  weight_decay: 0.05
  warmup: 0.1
  decay_biases: false
  clip: 1
  average: 0.99
