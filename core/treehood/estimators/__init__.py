"""Thin classes that resolve names and call the engines, and the files that models are saved in."""
