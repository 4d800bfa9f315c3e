"""NaN and infinity: where each began, how it travelled, and why."""
