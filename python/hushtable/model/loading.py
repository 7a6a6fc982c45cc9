"""Opens a saved model."""

import os
from pathlib import Path

from hushtable.model.database import Database
from hushtable.model.file import read_release
from hushtable.model.model import Model


def load(path: str | os.PathLike[str]) -> Model | Database:
    """Open what `save` wrote. Every value is checked, and no code is run."""
    release = read_release(Path(path))
    return Database(release) if release.layouts[0].name else Model(release)
