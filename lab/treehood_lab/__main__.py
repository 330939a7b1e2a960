"""`python -m treehood_lab` is the command `treehood`."""

from treehood_lab.cli import main

if __name__ == "__main__":
    main()
