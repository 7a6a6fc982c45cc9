import pickle

import pytest

from hushtable.reading import ReadOptions, open_table


@pytest.fixture
def records():
    """Every record of a table, read as a worker would: through a pickled partition."""

    def read(source, columns=None, **options):
        partitions = open_table(source, ReadOptions(**options)).partitions
        return [
            record
            for partition in pickle.loads(pickle.dumps(partitions))
            for batch in partition.batches(columns)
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
