"""Plain data from tensors and recordings, for the views."""
