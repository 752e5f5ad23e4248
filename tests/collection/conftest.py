import sys
from typing import NamedTuple

import pytest

from bagwise.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def bagwise(monkeypatch, capsys, tmp_path):
    """Runs the command in `tmp_path`, with a cache of its own. It must end with `status`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BAGWISE_CACHE", str(tmp_path / ".cache"))

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["bagwise", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        ran = Ran(stop.value.code, *capsys.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run
