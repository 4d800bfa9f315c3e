"""The functions of the top-level namespace that are not native ops."""
