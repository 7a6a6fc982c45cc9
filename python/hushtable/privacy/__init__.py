"""The one door to the rows. Everything that comes out of it is noisy and charged."""

from hushtable.privacy.curator import Curator
from hushtable.privacy.gate import Gate
from hushtable.privacy.views import Branch, Reference, View

__all__ = ["Branch", "Curator", "Gate", "Reference", "View"]
