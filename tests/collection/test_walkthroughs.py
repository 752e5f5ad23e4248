"""The code in the walk-throughs runs as written, on smaller samples than `bagwise init` writes."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from bagwise.datasets import demo_images, demo_music

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    music = demo_music.Options(artists=6, tracks=1, sections=2)
    demo_music.generate(folder / "demo-music", music)
    demo_images.generate(folder / "demo-images", demo_images.Options(photos=16))
    return folder


@pytest.mark.parametrize(
    ("page", "leaves"),
    [
        ("audio", ["out/spans.csv", "lantern/index.html", "comparison/results.csv"]),
        ("images", ["out/masks", "found/index.html", "comparison/results.csv"]),
        ("library", ["instruments.bagwise"]),
    ],
)
def test_a_walkthrough_runs(page, leaves, samples, bagwise, monkeypatch):
    names = {}
    for language, code in re.findall(r"(?s)```(\w+)\n(.*?)```", (DOCS / f"{page}.md").read_text()):
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            command, *arguments = shlex.split(line)
            if line == "bagwise init study":
                shutil.copytree(samples, "study/samples")
            elif command == "cd":
                monkeypatch.chdir(*arguments)
            elif command == "bagwise":
                assert "unmatched" not in bagwise(*arguments).out
            else:
                subprocess.run(line, shell=True, check=True)
    assert all(Path(name).exists() for name in leaves)
