"""The one door to the rows. Everything that comes out of it is noisy and charged."""

from hushtable.curator.curator import Curator
from hushtable.curator.gate import Gate
from hushtable.curator.views import Branch, Reference, View

__all__ = ["Branch", "Curator", "Gate", "Reference", "View"]
