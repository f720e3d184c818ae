steps: 100
head:
  width: 0.25
