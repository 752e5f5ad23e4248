"""`mask_iou` of the masks that `bagwise refine` exports, on MSRC and on tasks made from it.

    python benchmarks/develop_masks.py MSRC WORK --tasks all objects -- --features pretrained

MSRC holds `Images` and `GroundTruth`. WORK gets photos, sheets, outputs and the cache. What follows
`--` goes to `refine`. Designs were chosen on a seeded half of the photos, which is the default;
`--whole` fits on all of them, and scores each half as well. True masks only score.
"""

import argparse
import csv
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from PIL import Image
from scipy import ndimage

from bagwise.datasets.msrc import COLOURS

STUFF = ("building", "grass", "tree", "sky", "water", "road")
PASTED = ("cow", "sheep", "aeroplane", "car", "flower", "sign", "bird", "face")
UNIONS = {
    "animal": ("cow", "sheep", "dog", "cat", "bird"),
    "motor": ("car",),
    "vehicle": ("car", "bicycle", "aeroplane", "boat"),
}
KEPT = {
    "objects": set(COLOURS) - set(STUFF),
    "things": {"cow", "sheep", "bird"},
    "stuff": {"grass", "sky"},
    "cows": {"cow"},
}
TASKS = {
    "all": "the 21 tags",
    "objects": "without building, grass, tree, sky, water and road",
    "things": "only cow, sheep and bird",
    "stuff": "only grass and sky",
    "small": "generated: 200 photos with up to six reduced objects on an untagged background",
    "nested": "the 21 tags, with a synonym and two general tags",
    "dropped": "the 21 tags, each left out of the sheet at random half of the time",
    "cows": "twenty photos tagged cow, and no other row",
}


class Photo(NamedTuple):
    """`masks` has the tags that are truly there; only the pixels in `is_scored` count."""

    name: str
    rgb: np.ndarray
    masks: dict[str, np.ndarray]
    is_scored: np.ndarray
    half: str


def read_msrc(folder: Path) -> list[Photo]:
    paths = sorted((folder / "Images").glob("*_s.bmp"))
    development = np.random.default_rng(0).permutation(len(paths))[: (len(paths) + 1) // 2]
    photos = []
    for number, path in enumerate(paths):
        rgb, truth = (
            np.asarray(Image.open(each).convert("RGB"))
            for each in (path, folder / "GroundTruth" / f"{path.stem}_GT.bmp")
        )
        packed, shifts = truth @ [1 << 16, 1 << 8, 1], [1 << 16, 1 << 8, 1]
        masks = {tag: packed == np.dot(colour, shifts) for tag, colour in COLOURS.items()}
        masks = {tag: mask for tag, mask in masks.items() if mask.any()}
        is_scored = sum(masks.values(), np.zeros(packed.shape)) > 0
        half = "development" if number in development else "other"
        photos.append(Photo(path.name, rgb, masks, is_scored, half))
    return photos


def small_things(photos: list[Photo], rng: np.random.Generator) -> list[Photo]:
    """Objects of 28 to 50 pixels, pasted anywhere on crops of the photos that show none."""
    backdrops = [photo.rgb for photo in photos if set(photo.masks) <= set(STUFF)]
    cutouts = {tag: [cut for photo in photos for cut in _cutouts(photo, tag)] for tag in PASTED}
    made = []
    for number in range(200):
        scene, share = Image.fromarray(backdrops[rng.integers(len(backdrops))]), rng.uniform(0.6, 1)
        corner = rng.uniform(0, 1 - share, 2)
        box = np.concatenate([corner, corner + share]) * np.tile(scene.size, 2)
        scene, truth = scene.resize((320, 240), box=tuple(box)), Image.new("L", (320, 240), 255)
        kinds = rng.choice(len(PASTED), rng.integers(1, 4), replace=False)
        for kind in np.repeat(kinds, rng.integers(1, 3, len(kinds))).tolist():
            cut = cutouts[PASTED[kind]][rng.integers(len(cutouts[PASTED[kind]]))]
            size = np.array(cut.size) * rng.uniform(28, 50) / np.sqrt(np.prod(cut.size))
            cut = cut.resize(tuple(np.ceil(size).astype(int)), Image.Resampling.LANCZOS)
            at = tuple(rng.integers(np.subtract(scene.size, cut.size)).tolist())
            scene.paste(cut, at, cut)
            truth.paste(kind, at, cut.getchannel("A").point(lambda level: 255 * (level > 127)))
        kinds = np.asarray(truth)
        masks = {PASTED[kind]: kinds == kind for kind in np.unique(kinds)[:-1]}
        made.append(Photo(f"{number}.bmp", np.asarray(scene), masks, kinds >= 0, photos[0].half))
    return made


def _cutouts(photo: Photo, tag: str) -> list[Image.Image]:
    pieces, _ = ndimage.label(photo.masks.get(tag, [[False]]))
    return [
        Image.fromarray(np.dstack([photo.rgb[box], np.uint8(255) * (pieces[box] == piece)]))
        for piece, box in enumerate(ndimage.find_objects(pieces), start=1)
        if (pieces[box] == piece).sum() > 2500
    ]


def make_task(task: str, photos: list[Photo]) -> tuple[list[Photo], dict[str, list[str]]]:
    """The photos with the task's true masks, and the sheet's tags by photo."""
    rng = np.random.default_rng(0)
    if task == "small":
        photos = small_things(photos, rng)
    photos = [photo._replace(masks=_true_masks(task, photo.masks)) for photo in photos]
    sheet = {photo.name: list(photo.masks) for photo in photos}
    if task == "dropped":
        sheet = {name: [tag for tag in tags if rng.random() < 0.5] for name, tags in sheet.items()}
    if task == "cows":
        cows = rng.permutation([name for name, tags in sheet.items() if tags])
        sheet = {name: ["cow"] for name in cows[:20]}
    return photos, sheet


def _true_masks(task: str, masks: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if task == "nested":
        parts = {tag: [masks[m] for m in members if m in masks] for tag, members in UNIONS.items()}
        return masks | {tag: np.any(found, axis=0) for tag, found in parts.items() if found}
    return {tag: mask for tag, mask in masks.items() if tag in KEPT.get(task, COLOURS)}


def refine(
    photos: list[Photo], sheet: dict[str, list[str]], folder: Path, options: list[str]
) -> float:
    """Write the inputs and run the command. Returns its CPU seconds."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    for photo in photos:
        Image.fromarray(photo.rgb).save(folder / "photos" / photo.name)
    with (folder / "tags.csv").open("w", newline="") as file:
        rows = [(name, ";".join(tags)) for name, tags in sheet.items()]
        csv.writer(file).writerows([("file", "tags"), *rows])
    command = ["refine", "photos", "--tags", "tags.csv", "-o", "out", "--cache", "../cache"]
    before = os.times()
    with (folder / "summary.txt").open("w") as summary:
        arguments = [sys.executable, "-m", "bagwise", *command, *options]
        subprocess.run(arguments, cwd=folder, stdout=summary, check=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def mask_ious(photos: list[Photo], exported: Path) -> dict[str, float]:
    """For each tag, pooled over the photos."""
    shared, either = Counter(), Counter()
    for photo in photos:
        found = {
            unquote(path.stem).partition(" (")[0]: np.asarray(Image.open(path)) > 0
            for path in (exported / photo.name).glob("*.png")
        }
        for tag in found.keys() | photo.masks.keys():
            ours, true = found.get(tag, False) & photo.is_scored, photo.masks.get(tag, False)
            shared[tag] += (ours & true).sum()
            either[tag] += (ours | true).sum()
    return {tag: shared[tag] / pixels for tag, pixels in sorted(either.items()) if pixels}


def main() -> None:
    listed = "\n".join(f"  {task}: {about}" for task, about in TASKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"tasks:\n{listed}",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("msrc", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--whole", action="store_true")
    cut = [*sys.argv, "--"].index("--")
    given, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]

    msrc = [photo for photo in read_msrc(given.msrc) if given.whole or photo.half == "development"]
    for task in given.tasks:
        # With --whole, small things are cut from the half that no design was chosen on.
        source = [p for p in msrc if task != "small" or (p.half == "other") == given.whole]
        photos, sheet = make_task(task, source)
        folder = given.work / f"{task}-{'whole' if given.whole else 'development'}"
        seconds = refine(photos, sheet, folder, options)
        ious = mask_ious(photos, folder / "out" / "masks")
        print(f"{task}: mask_iou {np.mean([*ious.values()]):.3f}, {seconds:.1f} CPU seconds")
        for half in sorted(halves) if len(halves := {photo.half for photo in photos}) > 1 else ():
            of_half = mask_ious([p for p in photos if p.half == half], folder / "out" / "masks")
            print(f"  {half} half: {np.mean([*of_half.values()]):.3f}")
        print("  " + ", ".join(f"{tag} {iou:.2f}" for tag, iou in ious.items()), flush=True)


if __name__ == "__main__":
    main()
