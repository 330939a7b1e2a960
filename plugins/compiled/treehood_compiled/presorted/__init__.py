"""The row store of large fits: every column is sorted once, and compiled loops do the rest."""
