"""The page as a user meets it, in each browser."""

import hashlib
import io
import json
import os
import shutil
from dataclasses import replace

import av
import numpy as np
import page_contents as contents
import pytest
from PIL import ExifTags, Image, ImageOps
from scipy.stats import binomtest
from sounds import melody

from bagwise.media.catalogue import Entry
from bagwise.page.content import Questions
from bagwise.page.write import write_page
from bagwise.readers.sheet import read_sheet

HOSTILE = ["<img src=x onerror=alert(1)>", "</script><!--", "=1+1", "__proto__", "a/b"]
VIEWS = ["#check/0", "#like/0/0", "#browse", "#file/0", "#review/0", "#review/1", "#summary"]
ONE, TWO, THREE = (track.name for track in contents.TRACKS)
TITLES, FIRST_ROW = ".what a", ".rows li:first-child"


@pytest.fixture
def music(tmp_path):
    return contents.music(tmp_path / "my music")


@pytest.fixture
def album(tmp_path):
    return contents.photos(tmp_path / "photos")


@pytest.fixture
def visit(tab, tmp_path):
    return lambda content, address="": tab.open(write_page(content, tmp_path / "out"), address)


def brightness(tab, selector, *points):
    places = [tab.point(selector, x=x, y=y) for x, y in points]
    shown = Image.open(io.BytesIO(tab.screenshot())).convert("L")
    return [shown.getpixel(place) for place in places]


def wait_for_pictures(tab):
    tab.until("$$('.photo img').every((image) => image.naturalWidth > 0)")


def sheet_of(tab, folder):
    (folder / "marks.csv").write_text(tab.saved("#download"), encoding="utf-8", newline="")
    return read_sheet(folder / "marks.csv")


def test_a_tags_best_span_plays_and_stops_at_its_end(music, visit):
    tab = visit(music)
    tab.shows("h1", "drumsgood")
    assert "placement: unchecked" in tab.texts(".heading p")[0]
    assert tab.texts(".score")[:3] == ["90%", "70%", "50%"]
    tab.click("button", "Play One, 0:02.5")
    tab.until("audio().startedAt", 2.5)
    tab.until("audio().paused")
    assert 3.5 <= tab.evaluate("audio().currentTime") < 6
    tab.go("#tag/1")
    assert tab.texts(TITLES)[0] == "One"
    tab.click("button", "Sound alone")
    tab.click("button", "Best per file")
    tab.shows(f"main {TITLES}", "Don't Stop", "One", "Three")


def test_a_mark_goes_to_what_is_heard_and_space_pauses(music, visit):
    tab = visit(music)
    tab.evaluate("audio().defaultPlaybackRate = 0.2")  # so that a busy machine keeps up
    tab.click(f"{FIRST_ROW} .strip", x=0.8)
    tab.click(f"{FIRST_ROW} .mark.right")
    tab.click(f"{FIRST_ROW} .strip", x=0.32)
    tab.until(f"$('{FIRST_ROW} .when').textContent", "0:02\u20130:04")
    tab.click(f"{FIRST_ROW} .mark.wrong")
    tab.press(" ")
    tab.until("audio().paused && !audio().ended")
    assert tab.marks()[1:] == [[ONE, "4", "6", "drums", ""], [ONE, "2", "4", "", "drums"]]

    tab.go("#file/1/1/0")
    tab.click(".lanes [aria-current=true] .strip", x=0.655)
    tab.until("$('.chosen strong').textContent", "flute at 0:04\u20130:06")


def test_a_span_is_drawn_and_corrected_over_a_spectrogram_that_zooms(music, visit):
    tab = visit(music, "#file/0/0")
    tab.shows(".chosen strong", "drums at 0:02.5\u20130:03.5")
    tab.until("audio().src === '' && $('.spectrogram canvas').width > 0")
    low, high, later = brightness(tab, ".spectrogram", (0.63, 0.9), (0.63, 0.3), (0.8, 0.9))
    assert low > 200 > 50 > max(high, later)
    tab.click("button", "Zoom in")
    assert tab.texts(".ruler span")[0] == "0:01.5"
    assert brightness(tab, ".spectrogram", (0.8, 0.9))[0] > 200

    tab.drag(".spectrogram", 2 / 3, 0.5)  # the span's end, from 3.5 s to 3 s
    tab.press("y")
    tab.drag(".lanes [aria-current=true] .strip", 0.8, 0.9)
    tab.press("n")
    rows = tab.marks()[1:]
    assert [row[3:] for row in rows] == [["", "drums"], ["drums", ""], ["", "drums"]]
    times = np.array([row[1:3] for row in rows], float)
    assert times == pytest.approx(np.array([[3, 3.5], [2.5, 3], [3.9, 4.2]]), abs=0.02)
    tab.reload()
    tab.until("$('.ruler span')?.textContent", "0:01.5")
    pixel = "$('.lanes [aria-current=true] canvas').getContext('2d').getImageData(660, 1, 1, 1)"
    red, green, _, opacity = tab.evaluate(f"[...{pixel}.data]")
    assert (green > red, opacity) == (True, 255)


def test_a_long_span_is_selected_by_its_band_and_its_clips_by_their_bars(music, visit):
    tab = visit(music, "#file/1/0")
    tab.click(".lanes .strip", x=0.2, y=0.9)
    tab.shows(".chosen strong", "drums at 0:00\u20130:04")
    tab.evaluate("audio().playbackRate = 0.1")
    tab.click(".lanes .strip", x=0.35)
    tab.shows(".chosen strong", "drums at 0:02\u20130:04")


def test_marks_are_listed_undone_and_kept_when_all_is_moved(tab, tmp_path):
    music = contents.music(tmp_path / "here/music")
    tab.open(write_page(music, tmp_path / "here/out"))
    tab.press("ArrowDown", "y", "ArrowDown", "n", "ArrowDown", "y", "Control+z")
    tab.go("#file/2/0/0")
    tab.press("ArrowRight", "ArrowRight", "n")
    tab.go("#review/0")
    tab.click(".mark.right")
    tab.leave()

    (tmp_path / "here").rename(tmp_path / "there")
    moved = replace(contents.music(tmp_path / "there/music"), tags=["drums", "flute", "harp"])
    tab.open(write_page(moved, tmp_path / "there/out"), "#review/3")
    assert tab.marks() == [
        ["file", "start", "end", "tags", "absent"],
        [ONE, "2.5", "3.5", "drums", ""],
        [TWO, "0", "2", "", "drums"],
        [THREE, "4", "6", "", "drums"],
        [TWO, "", "", "flute", ""],
    ]
    tab.click("button", "Remove")
    tab.shows(TITLES, "Three", "Don't Stop", "One")
    tab.click("button", "Clear marks")
    tab.shows("#download")
    tab.click("#undo")
    tab.shows("#download", "Download 3 marks")


def test_a_suspect_opens_with_the_same_score_and_the_same_mark(music, visit, tmp_path):
    tab = visit(music, "#review/2")
    tab.shows(".when, .score", "0:02\u20130:04", "50%", "0:02.5\u20130:03.5", "90%")
    tab.go("#review/0")
    tab.shows(".rows :is(.what a, .chip, .score)", "Don't Stop", "flute", "97%")
    tab.click(TITLES)
    tab.shows(".chosen :is(strong, .score)", "flute in the whole file", "97%")
    tab.press("y")
    tab.go("#review/1")
    tab.click(TITLES)
    tab.shows(".chosen :is(strong, .score)", "drums in the whole album", "10%")
    assert "unlike the training set" in tab.texts(".notice")[0]
    tab.press("n")
    tab.back()
    tab.until("$('.mark.wrong')?.ariaPressed", "true")
    rows = sheet_of(tab, tmp_path)
    assert [(row.file, row.artist, row.album, row.is_part, row.absent) for row in rows] == [
        (TWO, "", "", False, ()),
        ("", "Łódź", "Hits", False, ("drums",)),
    ]


def test_names_are_found_as_they_are_typed(music, visit):
    tab = visit(replace(music, tags=["female", "male", "male voice"]))
    tab.press("/", *"male", "Enter")
    tab.shows("h1", "malefair")
    tab.shows("#tags .name", "male", "male voice", "female")
    tab.go("#browse")
    for typed, found in {"dont": ["Don't Stop"], "lodz": ["Łódź", "Hits", "Three"]}.items():
        tab.click("main input")
        tab.press("Control+a", *typed)
        tab.shows(TITLES, *found)
    tab.press("Enter")
    tab.shows("h1", "Łódź")


def test_chips_are_a_files_first_lanes_and_never_a_guess(music, visit):
    tab = visit(music, "#browse/0/2")
    tab.shows(".rows :is(.what a, .chip)", "One", "drums", "flute", "Don't Stop", "drums")
    tab.go("#file/1")
    tab.shows(".lanes :is(.name, .number)", "drums", "70%", "flute", "0%", "kazoo", "0%")
    tab.go("#summary")
    tab.shows("tbody .badge", "good", "fair", "too little evidence")
    tab.shows("h2", "1 file unlike the training set", "1 file skipped")


def test_tags_combine_and_a_list_plays_through_or_is_saved(music, visit):
    embedding = np.eye(3)[[0, 1, 2, 2, 0, 2, 0, 2, 2]]
    embedding[8] = 0, 0.8, 0.6
    tab = visit(replace(music, embedding=embedding), "#like/1/0")
    assert tab.texts(".rows :is(.what a, .when)")[:2] == ["Three", "0:04\u20130:06"]
    tab.go("#tag/1?scores=alone&not=0")
    assert tab.texts(".score")[:3] == ["95%", "60%", "10%"]
    assert len(tab.texts(".score")) == 6
    tab.go("#tag/0?scores=sheet&and=2")
    assert tab.texts(TITLES) == ["One"] * 3
    lines = tab.saved("button", "Save playlist").splitlines()
    assert lines[2:4] == ["#EXTVLCOPT:start-time=2.5", "#EXTVLCOPT:stop-time=3.5"]
    assert lines[4] == (music.source / ONE).as_uri()
    tab.click("button", "Play all")
    tab.until("document.activeElement.ariaLabel", "Play One, 0:04\u20130:06")
    tab.until("audio().soughtTo", 4)


@pytest.mark.parametrize("opened_in", ["link", "deep/er/out"])
def test_audio_is_found_from_a_staged_page_behind_a_link(music, tmp_path, tab, opened_in):
    (tmp_path / "deep/er/out").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/er/out")
    shutil.move(write_page(music, tmp_path / "staging", out=tmp_path / "link"), tmp_path / "link")
    tab.open(tmp_path / opened_in / "index.html")
    tab.click("button", "Play One, 0:02")
    tab.until("audio().startedAt", 2.5)
    (music.source / TWO).unlink()
    tab.click("button", "Play Don't Stop, 0:00")
    tab.until("!!$('#now-detail', 'it has moved')")


FORMATS = {
    "big-endian.aiff": ("pcm_s16be", True),
    "lossless.m4a": ("alac", True),
    "adpcm.wav": ("adpcm_ima_wav", True),
    "double.wav": ("pcm_f64le", True),
    "deep.wav": ("pcm_s24le", False),
    "float.wav": ("pcm_f32le", False),
    "law.wav": ("pcm_mulaw", False),
    "plain.flac": ("flac", False),
    "plain.mp3": ("mp3", False),
}


def test_every_format_is_heard_and_only_those_that_browsers_lack_are_copied(music, visit, tmp_path):
    frame = av.AudioFrame.from_ndarray(melody(6, 16_000).astype(np.float32)[None], "flt", "mono")
    frame.rate = 16_000
    for name, (codec, _) in FORMATS.items():
        with av.open(music.source / name, "w") as file:
            stream = file.add_stream(codec, frame.rate, layout="mono")
            file.mux([*stream.encode(frame), *stream.encode(None)])
    content = contents.table(music.source, [*FORMATS], ["a"], size=3)
    fields = contents.audio_fields(music.source, [*map(Entry, FORMATS)])
    tab = visit(replace(content, **fields), "#browse")
    for name, (_, is_copied) in FORMATS.items():
        tab.evaluate("audio().startedAt = null")
        tab.click("button", f"Play {name}")
        tab.until("audio().startedAt", 0)
        assert tab.evaluate("audio().duration") == pytest.approx(6, abs=0.2)
        assert tab.evaluate("audio().src").endswith(".ogg" if is_copied else name)


def test_hostile_names_stay_text_and_a_tag_with_a_comma_stays_one(tmp_path, visit):
    names = [*HOSTILE, 'say "a,b"', "x" * 300, os.fsdecode(b"caf\xe9")]
    tags = [*HOSTILE, "y" * 200, "Folk, World; Country"]
    content = contents.table(tmp_path / "<b>$style.csv", names, tags, size=2)
    content = replace(content, instance_names=np.tile(["007", "@b"], len(names)))
    content = replace(content, refined=content.scores, presence=content.bag_scores)
    tab = visit(content, "#tag/99/nonsense")
    assert tab.evaluate("document.title").startswith("<b>$style.csv")
    assert sorted(tab.texts("#tags .name")) == sorted(tags)
    for address in ["#file/2/2/1", "#file/5/6/0"]:
        tab.go(address)
        tab.press("y")
    tab.shows(".ruler span", "007", "@b")
    assert tab.marks()[1] == ["'=1+1", "'@b", "'=1+1", ""]
    assert [(row.file, row.region, row.tags) for row in sheet_of(tab, tmp_path)] == [
        ("=1+1", "@b", ("=1+1",)),
        ('say "a,b"', "007", (tags[6],)),
    ]
    tab.resize(390, 700)
    for address in [*VIEWS, "#tag/5?and=5&not=0", "#file/6/5"]:
        tab.go(address)
        assert tab.evaluate("$$('img, b').length") == 0
        overflows = "$$('html, .table').some((each) => each.scrollWidth > each.clientWidth)"
        assert not tab.evaluate(overflows), address
    assert tab.evaluate("$('.lanes .strip').clientWidth") > 320
    tab.evaluate("scrollTo(0, 1000)")
    assert 0 <= tab.evaluate("$('.chosen').getBoundingClientRect().top") < 10


def test_a_large_list_is_built_a_screenful_at_a_time_and_keeps_its_place(tmp_path, visit):
    content = contents.table(tmp_path / "a.csv", [f"b{n}" for n in range(2_000)], ["a", "b"], 50)
    content.scores[[98_765, 7], 0] = 0.9951, 0.9949  # bytes would round both to 100%
    tab = visit(replace(content, refined=content.scores, presence=content.bag_scores))
    tab.shows(".rows li:nth-child(-n+2) .score", "100%", "99%")
    assert tab.texts(f"{FIRST_ROW} :is(a, .when)") == ["b1975", "instance 15"]
    tab.go("#browse")
    tab.click("button", "Features alone")
    tab.until("$('[aria-pressed=true]')?.id", "Features-alone")
    tab.press("/", *"b19")
    tab.until("$('main input').value", "b19")
    tab.click("button", "Show more")
    tab.point(".rows li:nth-child(40) a")
    state = "[scrollY, $('main input')?.value, $$('.rows li').length, $('[aria-pressed=true]')?.id]"
    before = tab.evaluate(state)
    assert before[0] > 1000
    assert before[1:] == ["b19", 48, "Features-alone"]
    tab.click(".rows li:nth-child(40) a")
    tab.until("!!$('.lanes')")
    tab.back()
    tab.until(state, before)
    assert tab.evaluate("document.activeElement === $('.rows li:nth-child(40) a')")
    tab.reload()
    tab.until(state, before)
    for address in VIEWS:
        tab.go(address)
        assert tab.evaluate("$$('main *').length") < 1_000


def test_a_quick_check_gives_the_precision_with_its_interval(tmp_path, visit):
    content = contents.table(tmp_path / "a.csv", [f"b{n}" for n in range(50)], ["a"], 5)
    tab = visit(content)
    tab.click("a", "Quick check")
    tab.until("$$('.rows li').length", 12)
    tab.press(*(key for answer in "yyynyyynyyny" for key in ("ArrowDown", answer)))
    low, high = binomtest(9, 12).proportion_ci(method="wilson")
    tab.shows(".tally", f"Precision 75% · 9 of 12 right · 95% interval {low:.0%} to {high:.0%}")
    rows = [
        5 * int(row.file.removeprefix("a.csv/b")) + int(row.region)
        for row in sheet_of(tab, tmp_path)
    ]
    assert len(set(rows)) == 12
    assert (content.scores[rows] >= 0.5).all()
    assert sorted(rows) != rows
    assert set(rows) != set(np.argsort(-content.scores[:, 0])[:12])


def test_masks_are_lit_and_a_click_marks_its_place(album, visit, tmp_path):
    tab = visit(album)
    tab.until("$$('.spot').length", 2)
    wait_for_pictures(tab)
    inside, *outside = brightness(tab, ".photo", (0.9, 0.1), (0.9, 0.9), (0.1, 0.1))
    assert inside == 255
    assert max(outside) < 110
    tab.click(".mark.right")
    tab.click(TITLES, "scan.tiff")
    tab.until("!!$('.chosen strong', 'cow at ')")
    tab.press("ArrowLeft")
    tab.shows(".chosen .score", "10%")
    tab.click(".photo", x=0.2, y=0.7)
    tab.press("n")
    tab.until("$$('.pin.wrong').length", 1)
    assert tab.point(".pin.wrong") == pytest.approx(tab.point(".photo", x=0.2, y=0.7), abs=2)
    tab.go("#check/0")
    tab.until("$$('.spot').length", 2)
    tab.press("ArrowRight", "y")
    tab.until("!!$('.tally', '1 of 1 right')")
    first, second, checked = sheet_of(tab, tmp_path)
    assert min(first.x, checked.x) > 0.5 > max(first.y, checked.y)
    assert (second.file, second.absent) == ("farm/scan.tiff", ("cow",))
    assert (second.x, second.y) == pytest.approx((0.2, 0.7), abs=0.005)

    tab.go("#tag/0?and=1&not=2")
    tab.shows(TITLES, "small.png")
    tab.go("#review/0")
    tab.click(TITLES)
    tab.shows(".chosen :is(strong, .score)", "road in the whole photo", "97%")
    wait_for_pictures(tab)
    assert brightness(tab, ".photo", (0.5, 0.5)) == [255]


def test_a_yes_lands_on_the_mask_where_the_best_region_lies_outside_it(album, visit, tmp_path):
    misled = album.scores[[1, 0, 3, 2]]
    tab = visit(replace(album, scores=misled, refined=misled))
    tab.until("$$('.spot').length", 2)
    tab.click(".mark.right")
    tab.go("#file/1/0")
    tab.until("!!$('.chosen strong', 'cow at ')")
    tab.press("y")
    marks = sheet_of(tab, tmp_path)
    assert [mark.x > 0.5 > mark.y for mark in marks] == [True, True]


def test_marks_that_version_0_1_stored_are_kept(album, visit):
    tab = visit(replace(album, questions=Questions()))
    key = hashlib.sha256(bytes(album.source.resolve())).hexdigest()[:16]
    stored = [['["farm/small.png",1,"cow"]', "right"], ['["farm/scan.tiff","","grass"]', "wrong"]]
    tab.evaluate(f"localStorage.setItem('bagwise-marks-{key}', {json.dumps(stored)!r})")
    tab.reload()
    tab.until("$$('.pin.right').length", 1)
    assert tab.marks() == [
        ["file", "x", "y", "region", "tags", "absent"],
        ["farm/small.png", "", "", "1", "cow", ""],
        ["farm/scan.tiff", "", "", "", "", "grass"],
    ]


def test_turned_photos_are_upright(tmp_path, visit):
    upright = Image.new("L", (300, 200), "black")
    upright.paste(255, (0, 0, 150, 100))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><a tiff:Orientation="6"/></x:xmpmeta>'
    ways = {"a.webp": {"exif": exif}, "b.png": {"exif": exif}, "c.jpg": {"xmp": xmp}}
    ways["d.jpg"] = {"exif": exif}
    for name, metadata in ways.items():
        upright.rotate(90, expand=True).save(tmp_path / name, **metadata)
    assert ImageOps.exif_transpose(Image.open(tmp_path / "d.jpg")).size == upright.size
    content = contents.table(tmp_path, [*ways], ["a"], size=4)
    tab = visit(replace(content, **contents.photo_fields(tmp_path, ways)), "#browse")
    assert len(list(tmp_path.glob("out/page/*"))) == 3
    wait_for_pictures(tab)
    for at, name in enumerate(ways, 1):
        corner, *others = brightness(
            tab, f"li:nth-child({at}) img", (0.2, 0.2), (0.8, 0.2), (0.2, 0.8)
        )
        assert corner > 200 > 50 > max(others), name
