"""Where ops ran, and what was copied."""
