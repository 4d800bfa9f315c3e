"""The graph view of a recording."""
