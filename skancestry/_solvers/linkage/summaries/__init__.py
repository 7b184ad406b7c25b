"""What is reported of a sample, all from one set of posterior draws."""
