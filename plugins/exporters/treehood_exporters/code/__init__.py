"""Models as programs that give their answers: Python and SQL."""
