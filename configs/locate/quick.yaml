# T3AL's training-free variant: no adaptation and no captions.
steps: 0
captioner: null
