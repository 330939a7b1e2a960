"""Model files, the states that they hold, and old pickles. Start with `model_file.py`."""
