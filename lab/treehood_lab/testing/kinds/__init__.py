"""For each kind of component, its test inputs and its own checks."""
