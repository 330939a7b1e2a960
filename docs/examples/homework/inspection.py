"""inspection.py TRAIN OUT: the label's entropy, and the error of a majority vote."""

import sys
from pathlib import Path

import treehood_lab

train, out = sys.argv[1:]
found = treehood_lab.inspect(train, task="classification")
Path(out).write_text(f"entropy: {found.entropy:.6f}\nerror: {found.error:.6f}\n")
