"""The tree view, of a module or a nest of containers."""
