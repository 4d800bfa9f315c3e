"""Statistics of a training loop."""
