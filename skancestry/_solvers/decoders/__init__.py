"""Decoders, which turn log-likelihoods by window into a posterior over ancestry."""
