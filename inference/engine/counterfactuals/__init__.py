"""Counterfactual pairs: one image, changed until a classifier calls it one thing and then the other."""
