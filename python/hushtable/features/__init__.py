"""Public functions from a person's rows to codes, and from codes back to values.

Each looks at one person alone and accepts any cell, so no row can cause an error or change how
another is treated.
"""
