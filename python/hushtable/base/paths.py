"""How a path that a user gave is understood."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With `~` as the home folder. `Path.expanduser` would raise on a name such as `~draft`."""
    return Path(os.path.expanduser(path))


def resolve(path: PathLike) -> Path:
    """Where `path` leads, so that writing through a symbolic link keeps the link."""
    return Path(os.path.realpath(expanded(path)))
