"""Input past a stated limit is refused, within caps that any attempt at the work would break."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array
from vast import write_sparse_csv, write_vast_png

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")
CAPS = "ulimit -d 1500000 -t 60"  # kB of memory; CPU seconds


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vast")
    (folder / "photos").mkdir()
    write_vast_png(folder / "photos" / "a.png", 100_000)
    (folder / "tags.csv").write_text("file,tags\na.png,sky\n")
    write_sparse_csv(folder / "bytes.csv", 9_000_000_000)
    write_sparse_csv(folder / "values.csv", 4_000_000_000)
    savemat(folder / "sparse.mat", {"features": csc_array((100_000, 100_000)), "bag_ids": [1]})
    ids = np.arange(210_000) // 10
    np.savez(folder / "long.npz", features=np.arange(210_000.0)[:, None], bag_ids=ids, y=ids % 2)
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photos --tags tags.csv", "more than 250,000,000 pixels"),
        ("bytes.csv", "over the limit of 8 GB"),
        ("values.csv", "the limit is 1,000,000,000"),
        ("sparse.mat", "the limit is 1,000,000,000"),
        ("long.npz --learner mi-svm", "at most 30,000 instances"),
        ("long.npz --learner mi-kernel", "at most 20,000 bags"),
    ],
)
def test_the_command_refuses_it(folder, arguments, message):
    command = f'{CAPS}; "$PYTHON" -m bagwise refine {arguments} -o out --cache cache --cores 1'
    environment = os.environ | {"PYTHON": sys.executable}
    ran = subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 2
    assert message in ran.stderr
    assert not (folder / "out" / "scores.csv").exists()
