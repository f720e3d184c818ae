"""The public functions. They import heavy modules late, so that help and light commands start at once."""
