import csv
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from dse.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=3000)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and tests send it


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="spec.yaml"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty working folder, and returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def measured():
    """Reads a table of measurements, which are not part of the project."""

    def read(name):
        path = Path(__file__).parents[2] / "shared" / "reference" / name
        if not path.exists():
            pytest.skip("the measured tables are not here")
        with path.open(newline="") as file:
            return list(csv.DictReader(file))

    return read
