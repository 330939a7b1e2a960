"""Nearest neighbours: finding them, and counting their votes."""
