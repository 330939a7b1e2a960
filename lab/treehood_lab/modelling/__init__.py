"""Fitting, measuring, describing and applying one model: what `fit` and `predict` do."""
