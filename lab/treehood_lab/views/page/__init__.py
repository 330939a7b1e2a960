"""The page that `report` writes. Python works out the figures, and the scripts here draw them."""
