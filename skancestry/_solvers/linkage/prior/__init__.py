"""The prior probability of a state. `_prior` joins the parts."""
