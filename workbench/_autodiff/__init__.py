"""Gradients: the tape, the function transforms built on it, and the numerical check."""
