"""The one door to the rows. Everything that comes out of it is noisy and charged."""

from hushtable.curator.curator import Curator, open_curator
from hushtable.curator.views import Branch, Reference, View

__all__ = ["Branch", "Curator", "Reference", "View", "open_curator"]
