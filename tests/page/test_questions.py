import numpy as np

from bagwise.bags import Bags
from bagwise.media.exports import Found
from bagwise.media.localiser import Doubted
from bagwise.page.content import Doubt, Suspect
from bagwise.page.questions import (
    Whole,
    least_sure,
    least_sure_parts,
    likely_missing,
    likely_wrong,
)


def test_a_tag_on_an_album_is_doubted_only_if_none_of_its_tracks_shows_it():
    """Albums of four tracks. The first four are tagged, and the fourth wrongly."""
    scores = np.full((32, 1), 0.02)
    scores[[0, 5, 10, 14], 0] = 0.9, 0.8, 0.4, 0.03
    labels = np.repeat([np.nan, 0], 16)[:, None]
    wholes = [
        Whole({"album": f"{n}"}, "album", np.arange(4) + 4 * n, np.array([n < 4]), np.array([True]))
        for n in range(8)
    ]
    is_open = np.ones((32, 1), bool)
    assert likely_wrong(scores, labels, is_open, wholes) == [Suspect(14, 0, {"album": "3"}, 4)]
    wholes[3].is_open[:] = False
    assert likely_wrong(scores, labels, is_open, wholes) == []


def test_suspects_are_judged_against_what_the_tag_usually_scores():
    """The second tag is rare, so even its true files score under a half."""
    scores = np.array([[0.9, 0.3], [0.8, 0.35], [0.05, 0.01], [0.3, 0.02], [0.7, 0.4], [0.95, 0]])
    labels = np.array([[1, 1], [1, 1], [1, 1], [0, 0], [np.nan, np.nan], [0, 0]])
    is_open = np.ones(scores.shape, bool)
    assert likely_wrong(scores, labels, is_open) == [Suspect(2, 1), Suspect(2, 0)]
    assert likely_missing(scores, labels, is_open) == [Suspect(5, 0), Suspect(4, 0), Suspect(4, 1)]


def test_a_file_is_asked_about_a_tag_once_and_tags_take_turns():
    scores = np.array([[0.5, 0], [0.49, 0.2], [0.45, 1], [0.01, 0.99], [0.4, 0.95]])
    layout = Bags(np.ones(5), np.array([0, 2, 4, 5]))
    assert least_sure(scores, layout, {}) == [*map(Doubt, [0, 1, 2, 4], [0, 1, 0, 0], strict=True)]
    assert least_sure(scores, layout, {0: [0, 2]}) == [
        *map(Doubt, [1, 1, 4], [0, 1, 0], strict=True)
    ]


def test_parts_are_asked_about_by_their_errors_beside_their_tags_size():
    """Tag 0 fills all eight photos, and tag 1 is nowhere, so its doubts count three times."""
    found, layout = (
        [Found.reaching(np.array([[1, 0]] * 300), 0.5)] * 8,
        Bags.from_sizes(np.ones(16), [2] * 8),
    )
    doubts = [[Doubted(0, 10, 1), Doubted(1, 4)], [Doubted(0, 13)], *[[]] * 6]
    asked = least_sure_parts(doubts, found, layout, {})
    assert asked == [Doubt(2, 0), Doubt(0, 1), Doubt(1, 0)]
    assert least_sure_parts(doubts, found, layout, {0: [2]}) == asked[1:]


def test_one_hard_tag_does_not_fill_the_list():
    found, layout = [Found.reaching(np.zeros((1, 2)), 0.5)] * 9, Bags.singletons(np.ones((9, 1)))
    doubts = [[Doubted(0, 10), Doubted(1, 5.5)], *[[Doubted(0, 10)]] * 8]
    asked = least_sure_parts(doubts, found, layout, {})
    assert [each.tag for each in asked[:5]] == [0, 0, 0, 1, 0]
