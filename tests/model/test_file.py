import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import hushtable as ht
from hushtable.demo import residents
from hushtable.release.file import FORMAT, read_tensors, write_tensors


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "people.model")
    return tmp_path / "people.model"


@pytest.mark.parametrize("method", ["auto", "privbayes", "mwem", "mst", "aim", "independent"])
def test_a_loaded_model_is_the_saved_one(method, tmp_path):
    table = residents(2_000).assign(id=range(2_000)).astype({"housing": "category"})
    model = ht.fit(table, 2, method=method, insecure_seed=1)
    model.save(tmp_path / "people.model")
    loaded = ht.load(tmp_path / "people.model")
    pd.testing.assert_frame_equal(loaded.sample(300, seed=1), model.sample(300, seed=1))
    for name in ("schema", "receipt", "notes", "structure", "rows"):
        assert getattr(loaded, name) == getattr(model, name)
    for first, second in zip(loaded.measurements, model.measurements, strict=True):
        pd.testing.assert_frame_equal(first, second)


def test_truncated_and_damaged_files_are_refused(saved):
    content = saved.read_bytes()
    for place in np.linspace(0, len(content) - 1, 40).astype(int):
        flipped = content[:place] + bytes([content[place] ^ 0x41]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(ht.ModelFileError, match="damaged"):
                ht.load(saved)


@pytest.mark.parametrize(
    "content", [b"age,pay\n1,2\n", pickle.dumps({}), safetensors.numpy.save({"a": np.ones(2)})]
)
def test_a_foreign_file_is_refused(saved, content):
    saved.write_bytes(content)
    with pytest.raises(ht.ModelFileError, match="not a hushtable model"):
        ht.load(saved)


def test_an_absent_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(ht.ModelFileError, match="cannot be read"):
            ht.load(path)


def test_a_newer_file_asks_for_an_upgrade(saved):
    saved.write_bytes(safetensors.numpy.save({"a": np.ones(2)}, {"hushtable": str(FORMAT + 1)}))
    with pytest.raises(ht.ModelFileError, match="newer hushtable: upgrade"):
        ht.load(saved)


@pytest.mark.parametrize("value", [np.nan, -1])
def test_values_are_checked_even_under_a_right_checksum(saved, value):
    tensors = read_tensors(saved)
    tensors["floats"][0] = value
    write_tensors(tensors, saved)
    with pytest.raises(ht.ModelFileError, match="not a valid model"):
        ht.load(saved)


def test_a_model_never_overwrites_its_input(tmp_path):
    residents(100).to_csv(path := tmp_path / "people.csv", index=False)
    model, content = ht.fit(path, 1, method="independent", insecure_seed=1), path.read_bytes()
    for write in (model.save, model.write, ht.combine([model]).write):
        with pytest.raises(ht.OutputError, match="also an input"):
            write(path)
    assert path.read_bytes() == content


def test_two_columns_cannot_share_one_model(saved):
    tensors = read_tensors(saved)
    manifest = tensors["manifest"].tobytes().replace(b'"source":1}', b'"source":0}')
    write_tensors(tensors | {"manifest": np.frombuffer(manifest, np.uint8)}, saved)
    with pytest.raises(ht.ModelFileError, match="share one model"):
        ht.load(saved)
