"""Our speed as a ratio to NumPy's and PyTorch's. Run it with `make bench`."""
