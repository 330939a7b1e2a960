"""Models in words: a tree's nodes, text and decisions, and a kNN's settings and ballots."""
