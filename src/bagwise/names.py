"""When two spellings of a tag, an artist or an album are the same name."""

import re
import unicodedata

_COMPILATIONS = {"", "various", "variousartists", "va", "originalsoundtrack", "soundtrack"}
_SEPARATORS = re.compile(r"[\s\-_.,'\u2019/\u2010-\u2015]+")
_FORMULA = re.compile(r"^(?!-\d+(\.\d+)?$)(?='*[=+\-@\t\r])")
_GUARD = re.compile(r"^'(?='*[=+\-@\t\r])")


def name_key(name: str) -> str:
    """One key for `Hip-Hop`, ` hip hop ` and `HIPHOP`. Signs that carry meaning stay: `C#`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return _SEPARATORS.sub("", folded) or folded


def artist_key(artist: str) -> str:
    """One key for `The Prodigy`, `Prodigy, The` and `Prodigy`."""
    bare = re.sub(r"^\s*the[\s_]+|,\s*the\s*$", "", artist, flags=re.IGNORECASE)
    return name_key(bare)


def credited_artists(credit: str) -> list[str]:
    """The keys of everyone in `Daft Punk/Romanthony` or `Goldie feat. KRS-One`."""
    names = re.split(r"[/;]|\s(?:feat\.?|ft\.|featuring)\s", credit, flags=re.IGNORECASE)
    return [artist_key(name) for name in (credit, *filter(str.strip, names))]


def is_compilation(artist: str) -> bool:
    """Whether the name stands for many artists, or none."""
    return artist_key(artist) in _COMPILATIONS


def as_cell(text: str) -> str:
    """Text for a CSV, with an apostrophe before what a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", text)


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return _GUARD.sub("", cell)
