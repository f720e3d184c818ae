# BaSSL's transformer, from a fresh start. Its code balances the classes in each batch, which on MovieNet is 11 to 1.
head:
  name: transformer
epochs: 20
batch: 1024
least_steps: 0
optimizer:
  rate: 0.0001
  warmup: 0
boundary_weight: 11
