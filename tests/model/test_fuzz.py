import itertools
import runpy
from pathlib import Path

import pytest

FUZZER = Path(__file__).parents[2] / "benches" / "fuzz.py"


@pytest.mark.parametrize(("target", "runs"), [("model", 150), ("schema", 50)])
def test_mutated_files_give_a_result_or_a_deliberate_error(target, runs, tmp_path):
    pytest.importorskip("resource")
    outcomes = runpy.run_path(str(FUZZER))["outcomes"](target, tmp_path)
    assert set(itertools.islice(outcomes, runs)) == {"result", "refused"}
