"""Generated scenes: cut-outs from scikit-image's photographs before a backdrop and on a ground.

The folder doubles as a collection for the command: `photos/`, a sheet of their tags in `tags.csv`,
and what each pixel truly shows in `masks/`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageOps
from pydantic import Field

from bagwise.bags import Array
from bagwise.datasets.photos import Photos, masked_photos
from bagwise.datasets.source import member_files
from bagwise.image.photographs import bundled
from bagwise.settings import Seed, Settings

KIND = "images"
ABOUT = """\
**Generated scenes**, pasted together from public-domain photographs that come with scikit-image: \
a backdrop, a ground and one or two round cut-outs, each at a random size, place and tint. They go \
through the same segmentation and features as real photos. Every scene draws on the same few \
photographs, as do the textons, so the figures show only that the pipeline works."""

_WIDTH, _HEIGHT = 256, 192


@dataclass(frozen=True)
class _Material:
    """Part of a photograph: its left, top, right and bottom as shares, and gains on its RGB."""

    file: str
    box: tuple[float, float, float, float] = (0, 0, 1, 1)
    gains: tuple[float, float, float] = (1, 1, 1)

    def load(self) -> Image.Image:
        with Image.open(bundled(f"skimage/{self.file}")) as image:
            box = np.multiply(self.box, image.size * 2).round()
            return _tinted(image.crop(tuple(box)).convert("RGB"), np.array(self.gains))


_BACKDROPS = {
    "sky": _Material("rocket.jpg", (0.17, 0, 0.82, 0.28), (3.6, 3.4, 3.0)),
    "stars": _Material("hubble_deep_field.jpg", (0.2, 0.2, 0.8, 0.8)),
    "brick": _Material("brick.png", gains=(1.45, 0.85, 0.65)),
}
_GROUNDS = {
    "grass": _Material("grass.png", gains=(0.7, 1.1, 0.45)),
    "gravel": _Material("gravel.png", gains=(1.1, 1.05, 0.95)),
    "wood": _Material("coffee.png", (0.8, 0.3, 1, 1)),
}
_THINGS = {
    "cat": _Material("chelsea.png", (0.2, 0.05, 0.82, 0.98)),
    "coffee": _Material("coffee.png", (0.16, 0.03, 0.78, 0.96)),
    "coin": _Material("coins.png", (0.825, 0.52, 0.985, 0.72), (1.3, 1.15, 0.6)),
    "face": _Material("astronaut.png", (0.28, 0.03, 0.61, 0.36)),
}
_MATERIALS = _BACKDROPS | _GROUNDS | _THINGS
_COLOURS = {
    tag: (25 * number, 255 * (number % 2), 120 * (number % 3))
    for number, tag in enumerate(_MATERIALS, start=1)
}


class Options(Settings):
    photos: Annotated[int, Field(ge=2, le=9999)] = 120
    seed: Seed = 0


def generate(folder: Path, options: Options) -> None:
    random = np.random.default_rng(options.seed)
    materials = {tag: material.load() for tag, material in _MATERIALS.items()}
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    (folder / "masks").mkdir(exist_ok=True)
    sheet = []
    for number in range(1, options.photos + 1):
        name = f"scene-{number:04}"
        photo, mask, tags = _scene(materials, random)
        photo.save(folder / "photos" / f"{name}.jpg", quality=92)
        mask.save(folder / "masks" / f"{name}.png")
        sheet.append({"file": f"{name}.jpg", "tags": ";".join(tags)})
    pd.DataFrame(sheet).to_csv(folder / "tags.csv", index=False, lineterminator="\n")


def read(folder: Path, options: Options) -> Photos:
    paths = member_files(folder, ["photos/*.jpg"])
    return masked_photos(paths, [folder / "masks" / f"{path.stem}.png" for path in paths], _COLOURS)


def _scene(
    materials: dict[str, Image.Image], random: np.random.Generator
) -> tuple[Image.Image, Image.Image, list[str]]:
    photo, mask = Image.new("RGB", (_WIDTH, _HEIGHT)), Image.new("RGB", (_WIDTH, _HEIGHT))
    tags = []

    def paste(tag: str, outline: Image.Image, corner: tuple[int, int], least_share: float) -> None:
        centre = random.uniform(0, 1, 2)
        margin = random.uniform(0, 1 - least_share) / 2
        view = ImageOps.fit(materials[tag], outline.size, bleed=margin, centering=tuple(centre))
        if random.random() < 0.5:
            view = ImageOps.mirror(view)
        gains = random.uniform(0.75, 1.15) * random.uniform(0.9, 1.1, 3)
        photo.paste(_tinted(view, gains), corner, outline)
        mask.paste(_COLOURS[tag], corner, outline)
        tags.append(tag)

    paste(str(random.choice(list(_BACKDROPS))), Image.new("1", photo.size, 1), (0, 0), 0.6)
    paste(str(random.choice(list(_GROUNDS))), _land(random), (0, 0), 0.6)
    # Each thing keeps to its own half, so that none hides another.
    things = random.choice(list(_THINGS), random.integers(1, 3), replace=False)
    for thing, half in zip(things, random.permutation(2), strict=False):
        side = int(random.integers(70, 120))
        left = half * _WIDTH // 2 + random.integers(_WIDTH // 2 - side)
        paste(thing, _disc(side), (int(left), int(random.integers(20, _HEIGHT - side))), 0.9)
    return photo, mask, sorted(tags)


def _land(random: np.random.Generator) -> Image.Image:
    """What lies below a rolling horizon."""
    waves = np.sin(np.arange(_WIDTH) / random.uniform(30, 90) + random.uniform(0, 2 * np.pi))
    horizon = _HEIGHT * (random.uniform(0.35, 0.65) + 0.06 * waves)
    return Image.fromarray(np.arange(_HEIGHT)[:, None] > horizon)


def _disc(side: int) -> Image.Image:
    outline = Image.new("1", (side, side))
    ImageDraw.Draw(outline).ellipse((0, 0, side - 1, side - 1), fill=1)
    return outline


def _tinted(image: Image.Image, gains: Array) -> Image.Image:
    return image.point(np.outer(gains, range(256)).clip(0, 255).astype(int).ravel().tolist())
