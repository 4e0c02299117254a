"""Other libraries' models as the arrays of a model file, which docs/files.md describes.

It needs NumPy alone and imports nothing from the rest of the package, so that examples/export_to_gpstack.py can use it
from a checkout where the package is not built.
"""
