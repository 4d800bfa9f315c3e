"""The view of a training loop."""
