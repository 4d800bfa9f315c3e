"""`function`: tracing Python into graphs, optimising those, and calling them."""
