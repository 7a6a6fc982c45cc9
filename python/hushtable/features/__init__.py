"""Public rules that map one cell to one class or code, and codes back to values.

Each rule looks at a cell alone and accepts any cell, so no row can cause an error or change how
another is treated.
"""
