"""Markov chain Monte Carlo over family trees and mixtures. `_search` runs it."""
