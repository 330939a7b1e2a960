"""Nearest neighbours. One query passes through `neighborhood`, `find`, `voters` and `elect`."""
