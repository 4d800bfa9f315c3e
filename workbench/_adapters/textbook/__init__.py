"""The derivatives of common ops as a textbook gives them, whichever framework ran the op."""
