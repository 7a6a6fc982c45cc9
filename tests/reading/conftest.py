import pickle

import pytest

from hushtable.io.reading import ReadOptions, open_exactly
from hushtable.io.storage import STORED_NUMBER


@pytest.fixture
def records():
    """Every record of a table, read as a worker would: through a pickled partition."""

    def read(source, columns=None, **options):
        table = pickle.loads(pickle.dumps(open_exactly(source, ReadOptions(**options))))
        return [
            {
                name: cell.removeprefix(STORED_NUMBER) if isinstance(cell, str) else cell
                for name, cell in record.items()
            }
            for batch in table.batches(columns)
            for record in batch.to_pylist()
        ]

    return read


@pytest.fixture
def save(tmp_path):
    def write(content, name="people.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
