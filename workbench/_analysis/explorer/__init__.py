"""One editable call of an op, and what it gives: the plain data behind the op explorer."""
