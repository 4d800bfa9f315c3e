"""Gradients that are missing, zero, vanishing or exploding, and the units that stop them."""
