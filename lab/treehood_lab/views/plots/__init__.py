"""Pictures on matplotlib axes. matplotlib is imported when one is drawn."""
