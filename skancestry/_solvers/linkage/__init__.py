"""The default model, `LinkageHMM`. The folder reads in this order:

``_model``
    What `fit` keeps of the references.
``_outside``
    The populations that the panel lacks, predicted from those that it has.
``_state``
    One hypothesis about a sample's ancestry: a family tree or a free mixture.
``prior``
    The probability of a state before the sample is seen.
``likelihood``
    The probability of a sample's calls, given a state.
``sampler``
    Metropolis-Hastings over the states, and draws of the genome that was inherited.
``summaries``
    Everything that is reported, all from those draws.
``_reader``
    Prediction: it takes one sample through the four steps above.
``tuning``
    Fitting: it builds the model, and tunes and validates it on held-out references.

`DBAncestry` has its own likelihood tables, and uses the sampler and the summaries from here.
"""
