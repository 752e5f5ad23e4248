"""MSRC v2: photos with a class for each pixel, from which the images' tags are taken."""

from pathlib import Path

from bagwise.datasets.photos import Photos, masked_photos
from bagwise.datasets.source import Download, Source, member_files
from bagwise.files import file_digest
from bagwise.settings import Settings

KIND = "images"
ABOUT = """\
The 591 photos of the Object Class Recognition database (version 2) by Microsoft Research
Cambridge, for non-commercial use. As in the paper, horse and mountain count as void, which leaves
21 classes, and a photo's tags are the classes in its mask. Beyond that, masks only score regions.
Two photos occur twice, and each pair stays in one fold. The paper does not give its number of
regions, its filters or its bins, so the features follow its outline but not its details.
"""
SOURCE = Source(
    name="msrc_v2",
    members=("Images/*_s.bmp", "GroundTruth/*_s_GT.bmp"),
    digest="35a4a0160df502a9133e2323b5ab0a2f86ff33212c3da7a3aec1a68e5cccbfcc",
    downloads=(
        Download(
            "http://download.microsoft.com/download/3/3/9/339D8A24-47D7-412F-A1E8-1A415BC48A15/"
            "msrc_objcategimagedatabase_v2.zip",
            "msrc_objcategimagedatabase_v2.zip",
        ),
    ),
)

COLOURS = {
    "building": (128, 0, 0),
    "grass": (0, 128, 0),
    "tree": (128, 128, 0),
    "cow": (0, 0, 128),
    "sheep": (0, 128, 128),
    "sky": (128, 128, 128),
    "aeroplane": (192, 0, 0),
    "water": (64, 128, 0),
    "face": (192, 128, 0),
    "car": (64, 0, 128),
    "bicycle": (192, 0, 128),
    "flower": (64, 128, 128),
    "sign": (192, 128, 128),
    "bird": (0, 64, 0),
    "book": (128, 64, 0),
    "chair": (0, 192, 0),
    "road": (128, 64, 128),
    "cat": (0, 192, 128),
    "dog": (128, 192, 128),
    "body": (64, 64, 0),
    "boat": (192, 64, 0),
}


class Options(Settings):
    """The set has no options."""


def read(folder: Path, options: Options) -> Photos:
    paths = member_files(folder, SOURCE.members[:1])
    masks = [folder / "GroundTruth" / f"{path.stem}_GT.bmp" for path in paths]
    first_copy: dict[str, str] = {}
    groups = [first_copy.setdefault(file_digest(path), path.stem) for path in paths]
    return masked_photos(paths, masks, COLOURS, groups)
