# Segment-CNN with the paper's windows for THUMOS14: 16 to 512 frames at 25 fps, and nothing from outside them.
method: scnn
epochs: 20
batch: 64
held_out: 0
centring: 0
motion: false
optimizer:
  rate: 0.001
scnn:
  shortest: 0.64
  longest: 20.48
  per_octave: 1
  context: 0
  width: 512
  background: 0.3
  background_share: null
  proposal_threshold: 0.7
  classification: true
