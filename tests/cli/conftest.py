import signal
import sys
import warnings

import pytest

from hushtable.cli import main
from hushtable.demo import residents


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Run a command line in a folder with people.csv. Gives its code, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    residents(3_000).to_csv("people.csv", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["hushtable", *line.split(" ")])
        code = 0
        with warnings.catch_warnings():
            try:
                main()
            except SystemExit as stop:
                code = stop.code
        return code, *capfd.readouterr()

    return run
