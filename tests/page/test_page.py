import csv
import io
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sounds import melody, written

from bagwise.page import photos as page_photos
from bagwise.page.content import PageContent, Trust
from bagwise.page.write import write_page
from bagwise.readers.sheet import read_sheet

expect = pytest.importorskip("playwright.sync_api").expect

HOSTILE = ["<img src=x onerror=alert(1)>", "</script><!--", "=1+1", "__proto__", "a/b"]
VIEWS = ["#tag", "#browse", "#file/0", "#review/0", "#review/1", "#review/2", "#summary"]


@pytest.fixture
def music(tmp_path):
    """Three tracks of three clips. The sheet misses the flute in Two, and gives Three drums."""
    names = ["Ann/Hits/One #1?.wav", "Ann/Hits/Two 100%.wav", "Bob/Hits/Thré.wav"]
    for name in names:
        written(tmp_path / "my music" / name, melody(6, 8_000), 8_000)
    drums = [0.1, 0.9, 0.2, 0.7, 0.5, 0.1, 0.05, 0.1, 0.0]
    flute = [0.6, 0.1, 0.1, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1]
    scores = np.column_stack([drums, flute, np.full(9, 0.99)])
    labels = np.array([[1, 1, 1], [1, 0, 0], [1, 0, np.nan]])
    return PageContent(
        kind="audio",
        source=tmp_path / "my music",
        names=names,
        offsets=np.array([0, 3, 6, 9]),
        tags=["drums", "flute", "kazoo"],
        scores=scores,
        refined=scores * (labels != 0).repeat(3, axis=0),
        bag_scores=scores.reshape(3, 3, 3).max(axis=1),
        labels=labels,
        trust=[
            Trust(12, 0.93, True, "good"),
            Trust(9, np.float32(0.75), True, "fair"),
            Trust(1, np.nan, False, "too little evidence"),
        ],
        starts=np.tile([0.0, 2, 4], 3),
        ends=np.tile([2.0, 4, 6], 3),
        artists=["Ann", "Ann", "Bob"],
        albums=["Hits"] * 3,
        titles=["One", "Two", "Three"],
        skipped=[("bad.mp3", "the file is empty")],
    )


@pytest.fixture
def album(tmp_path):
    """A small photo, and one that browsers cannot show. The cow is each one's right half."""
    names = ["farm/small.png", "farm/scan.tiff"]
    (tmp_path / "photos/farm").mkdir(parents=True)
    for name in names:
        Image.new("RGB", (600, 400), "white").save(tmp_path / "photos" / name)
    scores = np.array([[0.0, 0.9], [1.0, 0.1], [0.1, 0.8], [0.6, 0.2]])
    return PageContent(
        kind="images",
        source=tmp_path / "photos",
        names=names,
        offsets=np.array([0, 2, 4]),
        tags=["cow", "grass"],
        scores=scores,
        bag_scores=scores.reshape(2, 2, 2).max(axis=1),
        regions=lambda bag: np.tile(np.arange(300) // 150, (200, 1)),
    )


def table(source, names, tags, size):
    random = np.random.default_rng(0)
    scores = random.integers(0, 250, (len(names) * size, len(tags)), np.uint8)
    return PageContent(
        kind="features",
        source=source,
        names=names,
        offsets=np.arange(len(names) + 1) * size,
        tags=tags,
        scores=scores,
        bag_scores=scores[::size],
        labels=random.integers(0, 2, (len(names), len(tags))),
        trust=[Trust(9, 0.9, True, "good")] * len(tags),
    )


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(folder / "marks.csv")
    with (folder / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def go(page, address):
    page.evaluate(
        """(address) => new Promise((drawn) => {
            addEventListener("hashchange", drawn);
            location.hash = address;
        }).then(() => {})""",
        address,
    )


def start_of_playback(page):
    """Polled from here, as the page's security policy forbids evaluating text in it."""
    for _ in range(300):
        if (start := page.locator("audio").evaluate("(audio) => audio.startedAt")) is not None:
            return start
        page.wait_for_timeout(50)
    pytest.fail("nothing played")


def test_a_tags_best_clip_plays_and_stops_at_its_end(music, tmp_path, visit):
    page = visit(write_page(music, tmp_path / "out"))
    expect(page.locator("h1")).to_have_text("drumsgood")
    assert page.locator(".score").all_inner_texts()[:3] == ["90%", "70%", "50%"]
    page.get_by_label("Play One, 0:02").click()
    assert start_of_playback(page) == 2
    expect(page.locator("#clock")).to_contain_text("0:04 /", timeout=30_000)
    expect(page.locator("#toggle")).to_have_attribute("aria-pressed", "false")
    assert page.locator("audio").evaluate("(audio) => audio.ended") is False


def test_scores_switch_between_the_sheet_and_the_sound(music, tmp_path, visit):
    page = visit(write_page(music, tmp_path / "out"), "#tag/1")
    expect(page.locator(".rows .what a").first).to_have_text("One")
    page.get_by_text("Sound alone").click()
    page.get_by_text("Best per file").click()
    expect(page.locator(".rows .what a")).to_have_text(["Two", "One", "Three"])


def test_browsing_leads_to_a_timeline_that_plays_from_a_click(music, tmp_path, visit):
    page = visit(write_page(music, tmp_path / "out"), "#browse")
    for name in ["Ann", "Hits"]:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
    expect(page.locator(".what a:visible")).to_have_text(["One", "Two"])
    page.get_by_role("link", name="Two").click()
    lane = page.get_by_label("drums, up to 70%")
    lane.click(position={"x": lane.bounding_box()["width"] / 2, "y": 10})
    expect(page.locator(".chosen strong")).to_contain_text("drums at 0:02")
    assert start_of_playback(page) == pytest.approx(3, abs=0.05)
    go(page, "#browse")
    page.get_by_label("Find a file").fill("THRE bob")
    expect(page.locator(".rows .what a")).to_have_text(["Three"])


def test_a_tag_with_little_evidence_is_not_shown_as_fact(music, tmp_path, visit):
    page = visit(write_page(music, tmp_path / "out"), "#tag/2")
    expect(page.locator("h1")).to_contain_text("too little evidence")
    for address in ["#browse", "#review/0"]:
        go(page, address)
        assert "kazoo" not in page.inner_text("main")
    go(page, "#summary")
    expect(page.locator("tbody .badge")).to_have_text(["good", "fair", "too little evidence"])
    assert "the file is empty" in page.inner_text("main")


def test_the_review_list_prefers_held_out_scores(music, tmp_path, visit):
    held_out = np.full((3, 3), np.nan)
    held_out[0, 1] = 0.02
    page = visit(write_page(replace(music, held_out=held_out), tmp_path / "out"), "#review/0")
    expect(page.locator(".rows :is(.what a, .chip)")).to_have_text(["Two", "flute"])
    go(page, "#review/1")
    assert page.locator(".rows :is(.what a, .chip)").all_inner_texts()[:4] == [
        *("One", "flute"),
        *("Three", "drums"),
    ]


def test_marks_made_by_keyboard_outlive_the_page_and_download_as_sheet_rows(music, tmp_path, visit):
    page = visit(write_page(music, tmp_path / "out"))
    for key in ["ArrowDown", "y", "ArrowDown", "n", "ArrowDown", "y", "y"]:
        page.keyboard.press(key)
    go(page, "#file/2/0/0")
    for key in ["ArrowDown", "ArrowRight", "ArrowRight", "n"]:
        page.keyboard.press(key)
    go(page, "#review/0")
    page.get_by_label("flute applies to Two").click()
    page.close()

    page = visit(write_page(replace(music, tags=["drums", "flute", "harp"]), tmp_path / "out"))
    assert downloaded(page, tmp_path) == [
        ["file", "start", "end", "tags", "absent"],
        [music.names[0], "2", "4", "drums", ""],
        [music.names[1], "0", "2", "", "drums"],
        [music.names[2], "4", "6", "", "drums"],
        [music.names[1], "", "", "flute", ""],
    ]
    go(page, "#review")
    page.get_by_text("Clear marks").click()
    expect(page.locator("#download")).to_be_hidden()


@pytest.mark.parametrize("opened_in", ["link", "deep/er/out"])
def test_audio_is_found_from_a_staged_page_behind_a_link(music, tmp_path, visit, opened_in):
    (tmp_path / "deep/er/out").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/er/out")
    shutil.move(write_page(music, tmp_path / "staging", out=tmp_path / "link"), tmp_path / "link")
    page = visit(tmp_path / opened_in / "index.html")
    page.get_by_label("Play One, 0:02").click()
    assert start_of_playback(page) == 2
    (music.source / music.names[1]).unlink()
    page.get_by_label("Play Two, 0:00").click()
    expect(page.locator("#now-detail")).to_contain_text("it has moved")


def test_hostile_names_stay_text_and_every_view_fits_a_phone(tmp_path, visit):
    names = [*HOSTILE, 'say "a,b"', "x" * 300, os.fsdecode(b"caf\xe9")]
    content = table(tmp_path / "<b>$style.csv", names, [*HOSTILE, "y" * 200], size=2)
    content = replace(content, instance_names=np.tile(["007", "@b"], len(names)))
    page = visit(write_page(content, tmp_path / "out"), "#tag/99/nonsense")
    assert page.title().startswith("<b>$style.csv")
    assert sorted(page.locator("#tags .name").all_text_contents()) == sorted(content.tags)
    page.set_viewport_size({"width": 360, "height": 700})
    for address in [*VIEWS, "#tag/5", "#file/6/5"]:
        go(page, address)
        assert page.locator("img, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    for address in ["#file/2/2/1", "#file/5/0/0"]:
        go(page, address)
        page.keyboard.press("y")
    assert downloaded(page, tmp_path)[1] == ["'=1+1", "'@b", "'=1+1", ""]
    assert [(row.file, row.region, row.tags) for row in read_sheet(tmp_path / "marks.csv")] == [
        ("=1+1", "@b", ("=1+1",)),
        ('say "a,b"', "007", (HOSTILE[0],)),
    ]


def test_a_large_collection_builds_only_a_screenful(tmp_path, visit):
    content = table(tmp_path / "a.csv", [f"bag {n}" for n in range(10_000)], list("abcde"), size=10)
    content.scores[98_765, 0] = 255
    page = visit(write_page(content, tmp_path / "out"))
    expect(page.locator(".rows li").first).to_contain_text("bag 9876instance 5100%")
    page.get_by_text("Show more").click()
    expect(page.locator(".rows li")).to_have_count(48)
    for address in VIEWS:
        go(page, address)
        assert page.locator("main *").count() < 1_000


def test_regions_are_lit_on_photos_and_can_be_marked(album, tmp_path, visit):
    page = visit(write_page(album, tmp_path / "out"))
    for image in page.locator(".cards img").all():
        assert image.evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 400
    shown = np.array(Image.open(io.BytesIO(page.locator(".photo").first.screenshot())).convert("L"))
    left, right = (np.median(half) for half in np.array_split(shown, 2, axis=1))
    assert left < 90
    assert right == 255

    page.get_by_role("link", name="scan.tiff").last.click()
    expect(page.locator(".chosen strong")).to_have_text("cow in region 1")
    page.locator(".photo").click(position={"x": 30, "y": 30})
    expect(page.locator(".chosen strong")).to_have_text("cow in region 0")
    page.keyboard.press("n")
    assert downloaded(page, tmp_path) == [
        ["file", "region", "tags", "absent"],
        [album.names[1], "0", "", "cow"],
    ]


def test_only_changed_photos_are_read_again(album, tmp_path, monkeypatch):
    read = []
    read_image = page_photos.read_image
    monkeypatch.setattr(page_photos, "read_image", lambda *a: read.append(a[0]) or read_image(*a))
    write_page(album, tmp_path / "out")
    write_page(album, tmp_path / "staging", out=tmp_path / "out")
    assert [path.name for path in read] == ["scan.tiff"]
    assert len(list(tmp_path.glob("staging/page/*"))) == 1

    Image.new("RGB", (60, 40), "black").save(album.source / album.names[1])
    write_page(album, tmp_path / "out")
    (preview,) = tmp_path.glob("out/page/*")
    assert Image.open(preview).size == (60, 40)
