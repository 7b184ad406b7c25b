"""Scorers, which give a sample's log-likelihoods by window and population."""
