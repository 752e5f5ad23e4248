"""The localiser on generated scenes, from a stand-in learner that scores regions coarsely."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bagwise.image import ImageSettings, SegmentSettings, describe_image, sampling
from bagwise.image.cells import BORDER, DEPTH, cell_features, projected_cells, random_walk
from bagwise.image.colour import to_lab
from bagwise.image.extended import extended_pooling
from bagwise.image.localiser import MaskLocaliser
from bagwise.image.network import Network
from bagwise.image.relations import find_relations
from bagwise.image.stuff import stuffness
from bagwise.media.localiser import Doubted, Mark, ScoredFile

COARSE = ImageSettings(segment=SegmentSettings(regions=2, superpixels=60), cells=True)
RED, BLUE = 0, 1


def scene(rng, tags):
    """Discs on a green and grey ground that has no tag. Returns RGB, and (height, width, 2)."""
    down, across = np.indices((48, 64))
    rgb = np.where((down < rng.integers(12, 36))[..., None], (150, 150, 150), (60, 140, 60))
    masks = np.zeros((48, 64, 2), bool)
    for tag, side in zip(tags, rng.permutation([17, 47]), strict=False):
        masks[..., tag] = np.hypot(down - rng.integers(14, 34), across - side) < 11
        rgb[masks[..., tag]] = [(200, 40, 40), (40, 60, 200)][tag]
    return (rgb + rng.normal(0, 6, rgb.shape)).clip(0, 255).astype(np.uint8), masks


def scored(arrays, masks):
    """A region's score is the share of the tag's pixels that it holds."""
    regions, labels = arrays["regions"], masks.any(axis=(0, 1)).astype(np.float32)
    pixels = np.array([masks[regions == at].sum(axis=0) for at in range(regions.max() + 1)])
    alone = (0.01 + 0.9 * pixels / np.maximum(pixels.sum(axis=0), 1)).astype(np.float32)
    return ScoredFile(arrays, alone.max(axis=0), alone * labels, labels, labels, alone=alone)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    rng, path, made = np.random.default_rng(0), tmp_path_factory.mktemp("scenes") / "a.png", []
    for tags in [(RED,), (BLUE,), (RED, BLUE), ()] * 10:
        rgb, masks = scene(rng, tags)
        Image.fromarray(rgb).save(path)
        made.append((vars(describe_image(path, COARSE)), masks))
    return made


@pytest.fixture(scope="module")
def files(scenes):
    return [scored(*each) for each in scenes]


@pytest.fixture(scope="module")
def localiser(files):
    return MaskLocaliser().fit(files[:32])


def mask_iou(localiser, files, scenes):
    found = np.array([localiser.locate(file).cells[file.arrays["cells"]] >= 0.5 for file in files])
    true = np.array([masks for _, masks in scenes])
    return (found & true).sum(axis=(0, 1, 2)) / (found | true).sum(axis=(0, 1, 2))


def test_masks_are_finer_than_regions_and_leave_the_ground_unmarked(localiser, files, scenes):
    regions = np.array([file.instances[file.arrays["regions"]] >= 0.5 for file in files])
    true = np.array([masks for _, masks in scenes])
    assert (regions & true).sum() / (regions | true).sum() < 0.5
    assert mask_iou(localiser, files[:32], scenes[:32]).min() > 0.8


def test_the_border_is_likelier_to_be_background_where_most_photos_have_no_tag(localiser, files):
    few = MaskLocaliser().fit([*files[:4], *files[3::4]])
    assert (localiser.untagged_, few.untagged_) == pytest.approx((1 / 4, 11 / 14))
    wary = copy(localiser)
    wary.untagged_ = few.untagged_
    is_border = files[0].arrays["cell_layout"][:, BORDER] > localiser.layout_[0, BORDER]
    usual, lower = (each.locate(files[0]).cells[is_border, RED] for each in (localiser, wary))
    assert lower.sum() < 0.8 * usual.sum()


def test_a_disc_lies_deep_in_its_photo_and_the_ground_does_not(scenes):
    for arrays, masks in scenes[:3]:
        depths = arrays["cell_layout"][arrays["cells"], DEPTH]
        is_disc = masks.any(axis=2)
        assert np.median(depths[is_disc]) > 1
        assert np.median(depths[~is_disc]) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_tag_is_stuff_only_if_the_salient_cells_do_not_predict_it(seed):
    """The tags show in the salient cells, in the others, and in both."""
    rng = np.random.default_rng(seed)
    presence, salience = rng.random((200, 3)) < 0.3, np.repeat([1.0, -1], 15)
    shown = np.column_stack([salience > 0, salience < 0, np.ones(30)])
    inputs = [rng.normal(size=(30, 3)) + 3 * shown * tags for tags in presence]
    found = stuffness(inputs, [salience] * 200, presence.astype(np.float32), rng)
    assert found == pytest.approx([0, 1, 0], abs=0.3)


@pytest.fixture(scope="module")
def pastures(tmp_path_factory):
    """In turn: a red disc on green, and a blue one on green and on grey."""
    rng, path, made = np.random.default_rng(0), tmp_path_factory.mktemp("pastures") / "a.png", []
    red, blue, green, grey = (200, 40, 40), (40, 60, 200), (60, 140, 60), (150, 150, 150)
    for disc, ground in [(red, green), (blue, green), (blue, grey)] * 10:
        down, across = np.indices((48, 64))
        is_disc = np.hypot(down - rng.integers(20, 28), across - rng.integers(22, 42)) < 15
        rgb = np.where(is_disc[..., None], disc, ground) + rng.normal(0, 6, (48, 64, 3))
        Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).save(path)
        made.append((vars(describe_image(path, COARSE)), is_disc[..., None]))
    return made


@pytest.mark.parametrize(("first", "is_thing"), [(0, True), (2, False)])
def test_a_thing_stays_off_its_ground_and_stuff_reaches_the_border(pastures, first, is_thing):
    """For the red disc as for the grey ground, the learner has found the ground."""
    files = [scored(a, ~disc & (n % 3 == first)) for n, (a, disc) in enumerate(pastures)]
    true = [(arrays, disc == is_thing) for arrays, disc in pastures[first::3]]
    assert mask_iou(MaskLocaliser().fit(files), files[first::3], true) > 0.7


def test_a_photo_unlike_the_flat_ones_of_training_gets_probabilities(scenes, tmp_path):
    flat = []
    for level in range(4):
        Image.new("RGB", (2, 2), (60 * level,) * 3).save(tmp_path / "a.png")
        arrays = vars(describe_image(tmp_path / "a.png", COARSE))
        flat.append(scored(arrays, np.full((2, 2, 2), np.arange(2) == level % 2)))
    with np.errstate(over="raise", invalid="raise"):
        cells = MaskLocaliser().fit(flat).locate(scored(*scenes[0])).cells
    assert ((cells >= 0) & (cells <= 1)).all()


def test_new_photos_get_masks_no_surer_than_their_tags(localiser, files, scenes):
    new = [
        replace(file, instances=file.alone, labels=np.full(2, np.nan), presence=file.bag)
        for file in files[32:]
    ]
    assert mask_iou(localiser, new, scenes[32:]).min() > 0.7
    assert all((localiser.locate(file).cells <= file.bag).all() for file in new)


def test_a_tag_that_the_sheet_left_out_wins_the_cells_that_show_it_and_no_others(localiser, files):
    gap = {"labels": np.float32([np.nan, 1]), "presence": np.float32([0.4, 1])}
    gap |= {"gaps": np.array([True, False])}
    without, shown = (replace(file, instances=file.alone, **gap) for file in files[33:35])
    assert localiser.locate(without).cells[:, RED].max() < 0.5
    found, stated = (localiser.locate(file).cells[:, RED] >= 0.5 for file in (shown, files[34]))
    assert (found & stated).sum() > 0.6 * (found | stated).sum()


def test_the_region_in_doubt_is_the_one_whose_cells_are_nearest_to_even(localiser, files):
    is_second = files[0].arrays["cell_regions"] == 1
    cells = np.column_stack([np.where(is_second, 0.6, 1), np.full(len(is_second), 0.01)])
    assert localiser.doubts(files[0], cells) == [
        Doubted(RED, pytest.approx(0.4 * is_second.sum()), 1)
    ]


def test_a_stated_tag_gets_a_mask_whatever_the_features_say_and_an_absent_one_none(
    localiser, files
):
    stated = np.float32([0, 1])
    wrong = replace(files[0], instances=files[0].alone * stated, labels=stated, presence=stated)
    cells = localiser.locate(wrong).cells
    assert cells[:, BLUE].max() >= 0.5
    assert not cells[:, RED].any()


def test_a_small_thing_that_is_not_recognised_does_not_spread_over_the_photo(localiser, files):
    stated = np.float32([1, 0])
    even = np.full_like(files[3].alone, 0.3)
    empty = replace(files[3], instances=even * stated, alone=even, labels=stated, presence=stated)
    small, large = (copy(localiser) for _ in range(2))
    small.sizes_, large.sizes_ = np.full(2, 0.02), np.ones(2)
    shrunk, spread = ((each.locate(empty).cells[:, RED] > 0.5).sum() for each in (small, large))
    assert 0 < shrunk <= 4 < spread
    assert 0.05 < localiser.sizes_[RED] < 0.2  # a disc covers 12% of a scene


@settings(max_examples=25, deadline=None, derandomize=True)
@given(photo=st.integers(0, 39), first=st.integers(0, 30), size=st.sampled_from([1, 2, 8]))
def test_a_mark_decides_its_cells_and_confirming_never_shrinks(
    localiser, files, photo, first, size
):
    file, part = files[photo], np.arange(first, first + size)
    file = replace(file, instances=file.alone, presence=np.ones(2, np.float32))
    before = localiser.locate(file).cells[:, RED]
    confirmed, denied = (
        localiser.locate(replace(file, marks=[Mark(part, RED, present)])).cells[:, RED]
        for present in (True, False)
    )
    assert (confirmed >= before).all()
    assert (confirmed[part] == 1).all()
    assert not denied[part].any()


def test_marks_teach_the_other_photos(files, scenes):
    """The learner has the tags on the ground, and marks on half of the photos put that right."""
    misled = [replace(file, alone=0.92 - file.alone) for file in files]
    marked = list(misled)
    for at, (arrays, masks) in enumerate(scenes[:20]):
        for tag in np.flatnonzero(files[at].labels):
            cells = arrays["cells"].ravel()
            is_in = np.bincount(cells, masks[..., tag].ravel()) > np.bincount(cells) / 2
            marks = [Mark(np.flatnonzero(is_in == side), tag, side) for side in (True, False)]
            marked[at] = replace(marked[at], marks=[*marked[at].marks, *marks])
    without, taught = (
        mask_iou(MaskLocaliser().fit(each), misled[20:], scenes[20:]).mean()
        for each in (misled, marked)
    )
    assert taught > without + 0.1


def test_a_synonym_a_general_tag_and_a_constant_one_take_no_pixels_from_others(scenes):
    wider = [
        (
            arrays,
            np.dstack([masks, masks[..., RED], masks.any(axis=2), np.ones(masks.shape[:2], bool)]),
        )
        for arrays, masks in scenes + scenes[3::4] * 2
    ]
    files = [scored(*each) for each in wider]
    files = [replace(file, bag=np.append(file.bag[:-1], 1)) for file in files]
    localiser = MaskLocaliser().fit(files)
    ious = mask_iou(localiser, files, wider)
    assert ious[:-1].min() > 0.8
    assert ious[-1] == 0

    synonym, before = 2, localiser.locate(files[0]).cells
    inside, outside = (np.array([pick(before[:, synonym])]) for pick in (np.argmax, np.argmin))
    marks = [Mark(inside, synonym, False), Mark(outside, synonym, True)]
    after = localiser.locate(replace(files[0], marks=marks)).cells
    assert after[[*inside, *outside], synonym].tolist() == [0, 1]
    by_itself = replace(files[0], presence=np.eye(5, dtype=np.float32)[synonym])
    assert localiser.locate(by_itself).cells.max(axis=0).round().tolist() == [0, 0, 1, 0, 0]


def test_the_result_does_not_depend_on_the_workers(localiser, files):
    other = MaskLocaliser().fit(files[:32], workers=3)
    assert np.array_equal(other.locate(files[2]).cells, localiser.locate(files[2]).cells)


def test_two_photos_of_one_flat_cell_can_be_fitted(tmp_path):
    files = []
    for level in (0, 255):
        Image.new("RGB", (1, 1), (level, 0, 0)).save(tmp_path / "a.png")
        arrays = vars(describe_image(tmp_path / "a.png", COARSE))
        files.append(scored(arrays, np.full((1, 1, 1), level > 0)))
    localiser = MaskLocaliser().fit(files)
    assert [localiser.locate(file).cells.item() >= 0.5 for file in files] == [False, True]


def test_cells_leave_the_regions_as_they_are_and_keep_their_features(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.png")
    plain, full = (
        describe_image(tmp_path / "a.png", ImageSettings(cells=on)) for on in (False, True)
    )
    assert plain.cells is None
    assert np.array_equal(plain.features, full.features)
    assert np.array_equal(plain.regions, full.cell_regions[full.cells])
    exact = extended_pooling(to_lab(photo), 2)(full.cells)
    assert (np.abs(cell_features(vars(full)) - exact) <= np.ptp(exact, axis=0) / 500 + 1e-6).all()
    mean, axes = exact.mean(axis=0), np.random.default_rng(0).normal(size=(exact.shape[1], 3))
    projected = projected_cells(vars(full), mean, axes)
    assert projected == pytest.approx((cell_features(vars(full)) - mean) @ axes, abs=1e-4)
    assert random_walk(vars(full), len(exact)).sum(axis=1) == pytest.approx(1)


def test_a_common_tag_is_no_union_of_rare_ones_or_of_some_of_its_photos():
    photos = np.arange(100)
    grass, cow, face, body = photos < 50, photos < 20, photos >= 80, photos >= 76
    unions, groups = find_relations(
        np.column_stack([grass, cow, face, body, np.eye(100, dtype=bool)])
    )
    assert not len(unions)
    assert groups[2] == groups[3]
    assert len(set(groups)) == len(groups) - 1


def test_the_sample_is_bounded_and_keeps_rare_tags_and_marks(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_PHOTOS", 100)
    photos = np.arange(5000)
    presence = np.column_stack([photos < 4000, photos % 1000 == 7])
    chosen = sampling.sample_photos(presence, photos == 123, np.random.default_rng(0))
    assert len(set(chosen)) == 100
    assert {123, 7, 1007, 2007, 3007, 4007} <= set(chosen)


def test_the_gradient_is_that_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    network = Network(*(rng.normal(size=shape) for shape in ((3, 5), 5, (5, 2), 2)))
    inputs, targets = rng.normal(size=(7, 3)), rng.random((7, 2))
    direction = [rng.normal(size=part.shape) for part in network]

    def loss(step):
        moved = Network(*(part + step * way for part, way in zip(network, direction, strict=True)))
        log_odds = moved.log_odds(inputs, np.arange(2))
        return (np.logaddexp(0, log_odds) - targets * log_odds).sum()

    slope = sum(map(np.vdot, network.gradient(inputs, targets), direction, strict=True))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-5)
