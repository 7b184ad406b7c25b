"""Statistics of the reference panel that all models share."""
