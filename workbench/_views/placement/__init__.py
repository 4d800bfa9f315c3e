"""The placement view of a recording."""
