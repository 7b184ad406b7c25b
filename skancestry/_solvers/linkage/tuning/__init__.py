"""Fit the linkage model, and tune and validate it on held-out references. See `_fit`."""
