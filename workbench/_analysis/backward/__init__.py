"""A backward or forward-mode pass, a step at a time."""
