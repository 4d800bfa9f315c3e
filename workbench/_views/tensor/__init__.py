"""The views of one tensor, and of two side by side."""
