"""Explanation by Progressive Exaggeration (Singla et al. 2020), as DeGrave et al. (2023) built it."""
