import shutil
from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bagwise import BagwiseError
from bagwise.datasets import corel5k, corel5k_blob_ids, iapr
from bagwise.datasets.download import fetch
from bagwise.evaluation.bag_protocol import BagProtocol, draw_splits, run_fold
from bagwise.evaluation.entry import Entry
from bagwise.evaluation.results import per_tag_table


def held_out_and_scored(corpus, protocol):
    """How many bags the protocol holds out, and for how many tags a small forest gets an AUC."""
    (is_test,) = draw_splits(corpus, protocol, "full size")
    entry = Entry(name="pooled-forest", settings={"n_estimators": 1})
    table = per_tag_table([run_fold(corpus, entry, protocol, 0, is_test)])
    return is_test.sum(), table[table.metric == "bag_auc"].value.count()


@pytest.mark.parametrize(
    ("name", "bags", "instances", "tags", "labelled"),
    [
        ("birdsong", 548, (10_232, 38), 13, 4998),
        ("iapr_part", 1942, (12_039, 27), 194, 12_039),
        ("corel5k_blob_ids", 5000, (40_797, 498), 260, None),
        ("miml_birds", 257, (2062, 38), 19, None),
        ("miml_scene", 2000, (18_000, 15), 5, None),
        ("musk1", 92, (476, 166), 1, None),
    ],
)
def test_real_sets(mirror, tmp_path, monkeypatch, name, bags, instances, tags, labelled):
    monkeypatch.setenv("BAGWISE_MIRROR", str(mirror))
    module = import_module(f"bagwise.datasets.{name}")
    manifest = (mirror / module.SOURCE.name / "MANIFEST.tsv").read_text().split()
    assert all(download.url in manifest for download in module.SOURCE.downloads)
    fetch(module.SOURCE, tmp_path / name)
    corpus = module.read(tmp_path / name, module.Options())
    assert (corpus.bags.instances.shape, corpus.labels.shape) == (instances, (bags, tags))
    assert len(set(corpus.names)) == bags
    if labelled:
        assert np.nansum(corpus.instance_labels) == labelled
        assert not (corpus.instance_labels > corpus.labels[corpus.bags.bag_of]).any()


def test_corel_agrees_with_mulans_conversion(mirror, tmp_path):
    """The real files, but for generated training regions."""
    for name in set(corel5k.SOURCE.members) - {"blobs"}:
        shutil.copyfile(mirror / "corel5k" / name, tmp_path / name)
    (tmp_path / "blobs").write_text(("1.5e+00 " * 36 + "\n") * 42_379)
    corpus = corel5k.read(tmp_path, corel5k.Options())
    converted = corel5k_blob_ids.read(mirror / "corel5k", corel5k.Options())
    assert corpus.bags[corpus.is_test].instances.shape == (4686, 36)
    assert corpus.bags[4500][0, 0] == 0.48008
    assert_array_equal(corpus.labels, converted.labels)
    assert_array_equal(corpus.is_test, np.arange(5000) >= 4500)
    assert held_out_and_scored(corpus, BagProtocol()) == (500, 260)

    (tmp_path / "blobs").write_text("1 2\n")
    with pytest.raises(BagwiseError, match="blob_counts says 42,379"):
        corel5k.read(tmp_path, corel5k.Options())


def test_iapr_at_full_size_from_generated_files(tmp_path, monkeypatch):
    images = np.sort(np.arange(99_535) % 20_000) * 2
    words = np.arange(len(images)) % 275 + 1
    root = tmp_path / "mirror" / iapr.SOURCE.name
    for folder in range(40):
        rows = np.flatnonzero(images // 1000 == folder)
        lines = (f"{images[row]}\t{row}\t{'0.5 ' * 26}{row}\t{words[row]}\n" for row in rows)
        (root / f"{folder:02}").mkdir(parents=True)
        (root / f"{folder:02}" / "features.txt").write_text("".join(lines))
    (root / "wlist.txt").write_text("1\t \n" + "".join(f"{n}\tw{n}\n" for n in range(2, 277)))
    monkeypatch.setenv("BAGWISE_MIRROR", str(root.parent))
    fetch(iapr.SOURCE, tmp_path / "iapr")
    corpus = iapr.read(tmp_path / "iapr", iapr.Options())
    assert corpus.labels.shape == (20_000, 274)
    assert_array_equal(corpus.bags.instances[:, -1], np.arange(99_535))
    assert corpus.tags[corpus.labels[0] == 1].tolist() == ["w2", "w3", "w4", "w5"]
    assert np.isnan(corpus.instance_labels[0]).all()
    assert held_out_and_scored(corpus, BagProtocol(test_share=0.4)) == (8000, 274)
