"""A tree in other languages: rules, Graphviz, Python and SQL."""
