"""The one training loop, which knows nothing of the task that it runs."""
