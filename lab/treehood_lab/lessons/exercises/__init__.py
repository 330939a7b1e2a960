"""`exercise`: small problems to solve by hand, each with its worked answer.

A problem is drawn at random and solved by the engines, again and again, until one has all that was
asked for.
"""
