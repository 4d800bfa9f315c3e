"""The tree view: its snapshot, and what it asks for later."""
