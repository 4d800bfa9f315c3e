"""A seeded fuzzer. A trial is a line or two of Python, so a failure says how to repeat it."""
