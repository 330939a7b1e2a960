"""Finding out whether a plugin takes batches, and calling one that does not a case at a time.

A plugin that keeps its contract gives the same answers with these trials as without them.
"""
