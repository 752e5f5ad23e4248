"""Downloads, against a server on this machine's loopback address."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bagwise import BagwiseError
from bagwise.datasets.download import MIRROR, fetch, identity
from bagwise.datasets.source import Download, Source, content_digest

CONTENT = bytes(range(256)) * 400


def packed(name="top/set/a.txt", content=CONTENT, kind="tar.gz"):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(name, content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def linked(target):
    """A link, and then a file whose path leads through it."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        link = tarfile.TarInfo("set")
        link.type, link.linkname = tarfile.SYMTYPE, target
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("set/a.txt"))
    return buffer.getvalue()


class Script(BaseHTTPRequestHandler):
    """Answers with the server's replies in turn, and then with the last one again."""

    def do_GET(self):
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply == "stall":
            self.server.finished.wait(5)
            return
        body = reply if isinstance(reply, bytes) else packed()
        self.send_response({"redirect": 302, "error": 503}.get(reply, 200))
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if reply == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path_factory, monkeypatch):
    monkeypatch.delenv(MIRROR, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Script)
    server.finished = threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    original = tmp_path_factory.mktemp("original")
    (original / "set").mkdir()
    (original / "set" / "a.txt").write_bytes(CONTENT)

    def source(*replies, names=("toy.tar.gz",), sha256=None):
        server.replies = list(replies)
        url = f"http://127.0.0.1:{server.server_port}"
        downloads = tuple(Download(f"{url}/{name}", name, sha256) for name in names)
        return Source("toy", ("set/*.txt",), content_digest(original, ["set/*.txt"]), downloads)

    yield source
    server.finished.set()
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("first", [packed(), "redirect", "cut", "error", "stall"], ids=range(5))
def test_a_download_survives_one_mishap(serve, tmp_path, first):
    fetch(serve(first, packed()), tmp_path / "toy", stall_seconds=0.5)
    assert (tmp_path / "toy/set/a.txt").read_bytes() == CONTENT
    assert [path.name for path in tmp_path.iterdir()] == ["toy"]


def test_parts_are_joined(serve, tmp_path):
    whole = packed(kind="zip")
    fetch(serve(whole[:500], whole[500:], names=["a.zip.001", "a.zip.002"]), tmp_path / "toy")
    assert (tmp_path / "toy/set/a.txt").read_bytes() == CONTENT


FAILURES = {
    "cut": ("cut", {}, "failed"),
    "stall": ("stall", {}, "failed"),
    "error page": (b"<html>Please log in</html>", {}, "is unusable"),
    "damaged": (packed()[:200] + b"x" * 300, {}, "is unusable|differ|has no"),
    "other files": (packed(content=b"other"), {}, "differ from the published"),
    "wrong digest": (packed(), {"sha256": hashlib.sha256().hexdigest()}, "digest is wrong"),
    "tar escapes": (packed("../../../evil.txt"), {}, "outside"),
    "link escapes": (linked("../../.."), {}, "outside"),
    "link loops": (linked("set"), {}, "symbolic links"),
    "zip escapes": (packed("../../../evil.txt", kind="zip"), {"names": ["toy.zip"]}, "outside"),
}


@pytest.mark.parametrize(("reply", "options", "cause"), FAILURES.values(), ids=FAILURES)
def test_a_failure_leaves_nothing_and_names_the_ways_out(serve, tmp_path, reply, options, cause):
    source = serve(reply, **options)
    with pytest.raises(BagwiseError, match=cause) as raised:
        fetch(source, tmp_path / "raw" / "toy", stall_seconds=0.2)
    assert all(word in str(raised.value) for word in (source.downloads[0].url, MIRROR, "demo"))
    assert [path.name for path in tmp_path.rglob("*")] == ["raw"]


def test_a_mirror_is_verified_too_and_changes_no_identity(serve, tmp_path, monkeypatch):
    source = serve("error")
    published = identity(source)
    (tmp_path / "mirror/toy").mkdir(parents=True)
    (tmp_path / "mirror/toy/repacked.zip").write_bytes(packed("set/a.txt", kind="zip"))
    monkeypatch.setenv(MIRROR, str(tmp_path / "mirror"))
    fetch(source, tmp_path / "toy")
    assert (tmp_path / "toy/set/a.txt").read_bytes() == CONTENT
    assert identity(source) == published

    (tmp_path / "mirror/toy/repacked.zip").write_bytes(packed("set/a.txt", b"other", "zip"))
    with pytest.raises(BagwiseError, match="differ from the published"):
        fetch(source, tmp_path / "again")
