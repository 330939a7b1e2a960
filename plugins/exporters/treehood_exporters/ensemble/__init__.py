"""Trees and forests as ONNX models, on the operator `TreeEnsemble` with doubles.

This package uses only names that treehood makes public, as one from outside would.
"""
