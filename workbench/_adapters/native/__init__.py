"""Our own runtime, as analysis and views see it."""
