"""The tape view of a recording."""
