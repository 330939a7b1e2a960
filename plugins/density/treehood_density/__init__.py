"""Density trees: each leaf spreads its share of the rows evenly over its region."""
