"""The probability of a sample's calls, given a state.

Once for each sample, `_scorer` gathers the evidence, and `_builder` turns it into a `Likelihood`.
The sampler then calls `_evaluation.log_likelihood` for each state that it visits.
"""
