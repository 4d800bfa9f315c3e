"""PyTorch, as analysis and views see it. Importing this package does not import PyTorch."""
