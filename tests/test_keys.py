import subprocess
import sys
from pathlib import Path

import pytest

from bagwise import keys

SOURCE = '''\
"""A module."""
from typing import TYPE_CHECKING
import numpy as np
if TYPE_CHECKING:
    import pandas

class Scaler:
    def show(self, x, *, width=3, digits):
        """A method."""
        return f"{x!r:>{width}} \\N{EN DASH} " f"{x:{digits}}" + "\\U0001fae8", {**x, 1: None}
'''
PYTHONS = {sys.executable, *map(str, Path.home().glob(".pyenv/versions/3.1[4-9].*/bin/python"))}


def parsed(tmp_path, source):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.py"
    path.write_text(source)
    return keys._parsed(path)


@pytest.mark.parametrize("python", sorted(PYTHONS))
def test_every_python_gives_the_same_digest(tmp_path, python):
    expected = parsed(tmp_path, SOURCE)[0]
    load = f"import runpy; keys = runpy.run_path({keys.__file__!r})"
    show = "print(keys['_parsed'](keys['Path']('0.py'))[0])"
    printed = subprocess.check_output([python, "-I", "-c", f"{load}; {show}"], cwd=tmp_path)
    assert printed.decode().strip() == expected


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("A method.", "Another.", False),
        ('"""A module."""', "# A comment.", False),
        ("x, *, width", "x, *,\n width", False),
        ("import pandas", "import scipy", False),
        ("width=3", "width=3.0", True),
        ("width=3", "width='3'", True),
        ("width=3, digits", "width, digits=3", True),
        ("{x!r", "{x!s", True),
        ("{**x, 1: None}", "{1: None, **x}", True),
    ],
)
def test_only_what_runs_counts(tmp_path, old, new, counts):
    assert old in SOURCE
    assert (parsed(tmp_path, SOURCE) != parsed(tmp_path, SOURCE.replace(old, new))) == counts


def test_scikit_images_photographs_count_as_its_version():
    assert "scikit-image" in keys.library_versions(["bagwise.image.photographs"])


def test_a_lazily_exported_name_leads_to_its_module():
    assert "bagwise.learners.refiner" in keys._imported_by(["bagwise.Refiner"])


def test_an_encoders_libraries_count_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(keys, "_version", lambda _: "1")
    assert "torch" not in keys.library_versions(["bagwise.pretrained"])
    assert "torch" in keys.library_versions(["bagwise.pretrained"], extras=keys.ENCODER_LIBRARIES)


def test_another_packages_code_counts_with_the_local_modules_that_it_imports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_method.py").write_text("import json, numpy, my_helper")

    def key(helper):
        (tmp_path / "my_helper.py").write_text(helper)
        keys._parsed.cache_clear()
        return keys.source_digest(["my_method"])

    first = key("RATE = 1")
    assert first == key("RATE = 1  # as before") != key("RATE = 2")
    monkeypatch.setattr(keys, "_version", lambda _: "99")
    assert key("RATE = 1") != first
