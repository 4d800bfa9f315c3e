"""What a module or a nest of containers holds."""
