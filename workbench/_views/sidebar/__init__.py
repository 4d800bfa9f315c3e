"""What the sidebar lists."""
