"""Self-supervised pretraining of a shot encoder."""
