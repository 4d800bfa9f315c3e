"""Summaries, tiles, histograms and searches of one array."""
