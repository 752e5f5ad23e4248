import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from bagwise.errors import BagwiseError
from bagwise.parallel import run_jobs


def run(jobs, seconds=100):
    return list(run_jobs(jobs, len(jobs), workers=2, label="", seconds=seconds))


def test_only_long_work_goes_to_processes_and_results_keep_their_order():
    assert run([os.getpid] * 4, seconds=1) == [os.getpid()] * 4
    assert os.getpid() not in run([os.getpid] * 4)
    assert run([partial(pow, n, 2) for n in range(200)]) == [n**2 for n in range(200)]


def test_workers_read_from_the_users_folder_but_import_nothing_from_it(tmp_path, monkeypatch):
    for name in "first", "second":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        Path("random.py").write_text(f"raise SystemExit({name!r})")
        assert all(name in text for text in run([Path("random.py").read_text] * 2))
    assert not os.environ.get("PYTHONSAFEPATH")


def test_a_jobs_error_is_raised_as_it_was_and_a_killed_worker_is_explained():
    def refuse():
        raise BagwiseError("The disk is full.")

    with pytest.raises(BagwiseError, match=r"^The disk is full\.$"):
        run([refuse] * 2)
    with pytest.raises(BagwiseError, match="Try fewer --cores"):
        run([partial(signal.raise_signal, signal.SIGKILL)] * 2)


WAITING = """
import os, time
from bagwise.parallel import run_jobs

def wait():
    os.write(1, b"started\\n")
    time.sleep(600)

try:
    list(run_jobs([wait] * 2, 2, workers=2, label="", seconds=100))
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_its_run(stop):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WAITING], start_new_session=True, **pipes) as ran:
        assert [ran.stdout.readline() for _ in range(2)] == ["started\n"] * 2
        # Ctrl-C reaches the whole group, and a kill only the command.
        (os.killpg if stop == signal.SIGINT else os.kill)(ran.pid, stop)
        assert "Traceback" not in ran.communicate(timeout=60)[1]  # a live worker holds the pipes
