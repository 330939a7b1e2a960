"""Fitting, predicting and listing plugins: the functions behind the everyday commands."""
