"""The kinds of column, and conditions on their values, as users write them."""
