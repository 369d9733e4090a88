"""A counterfactual audit's statistics, from two long tables.

`labels` has a row for each showing of a pair to an annotator, and `marks` a row for each difference marked.
They join on annotator and position. `analysis/audits/frames.py` describes every column.
"""
