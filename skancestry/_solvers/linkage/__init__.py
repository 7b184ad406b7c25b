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
``_problem``
    One sample's likelihood joined with the prior, and its purebreds and first crosses enumerated.
``sampler``
    Metropolis-Hastings over the states, and draws of the genome that was inherited.
``summaries``
    Everything that is reported, all from those draws.
``_reader``
    Prediction: it takes one sample through the five steps above.
``tuning``
    Fitting: it builds the model, and tunes and validates it on held-out references.

Four numbers say how far the likelihood is trusted. The *weights* are the powers of a window's two
kinds of evidence. The *tempering* multiplies them over a whole genome, and the *sharpening* for one
window by itself. A *power* is any such product.

Other methods share some steps, which therefore lie outside this folder: ``panel`` has the shrinkage
of frequencies and the quality of calls, ``genome`` the windows and the shortlist, and ``phasing``
the donors. ``cohort`` adapts a fitted model to unlabelled samples.

`DBAncestry` has its own likelihood tables, and uses the sampler and the summaries from here.
"""
