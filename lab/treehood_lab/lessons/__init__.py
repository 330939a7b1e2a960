"""What a student would work out by hand: a table's scores, and every step of a fit."""
