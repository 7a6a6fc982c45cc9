"""Opens a saved model."""

from hushtable.base.paths import PathLike, expanded
from hushtable.model.database import Database
from hushtable.model.model import Model
from hushtable.release.file import read_release


def load(path: PathLike) -> Model | Database:
    """Open what `save` wrote. Every value is checked, and no code is run.

    Args:
        path: The file of a `Model` or a `Database`, saved by this or any earlier version.

    Example:
        >>> from hushtable.demo import residents
        >>> model = ht.fit(residents(), epsilon=1)
        >>> model.save("residents.model")
        >>> ht.load("residents.model").rows == model.rows
        True
    """
    release = read_release(expanded(path))
    return Database(release) if release.layouts[0].name else Model(release)
