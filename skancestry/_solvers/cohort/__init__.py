"""What a cohort of unlabelled samples teaches the default model. The folder reads in this order:

``_hypotheses``
    A sample's draws, in a form that can be weighed again under another prior.
``_prior``
    Which populations, kinds of cross and distances the cohort has.
``_lessons``
    What one sample can teach, and which samples are relatives or duplicates.
``_frequencies``, ``_donors``
    The allele frequencies and the haplotypes that the lessons add to the references'.
``_adaptation``
    The adapted model, and one for each fold that lacks that fold's lessons.
``_mixture``
    The cohort's own composition, with intervals.
"""
