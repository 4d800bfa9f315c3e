"""Tensors and their ops: the array namespace, methods, variables, printing and user ops."""
