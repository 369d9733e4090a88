"""Saliency maps: where in an image a classifier finds its evidence."""
