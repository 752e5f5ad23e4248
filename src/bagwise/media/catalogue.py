"""Each file's artist, album and title: from its embedded tags, else from its folders."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bagwise.names import artist_key, is_compilation, lead_artist, title_key

# `CD1`, and the names that MusicBrainz Picard gives to a release's media.
_MEDIUM = r"(cd|dis[ck]|dvd|sacd|digital[\s_]media|(\d+[\"_]?\s)?vinyl|cassette)[\s_.-]*\d+"
_DISC = re.compile(rf"{_MEDIUM}(\s*of\s*\d+|\s*[-:_(\[].*)?|side[\s_][a-h]", re.IGNORECASE)
_DISC_ENDING = re.compile(r"[\s_,(\[-]+(cd|dis[ck])[\s_.-]*\d+(\s*of\s*\d+)?[)\]]?$", re.IGNORECASE)
_TRACK_NUMBER = re.compile(r"^(\d-)?(\d{1,3}\s*[-._]|\d\d\s)[\s_]*(?=\S)")
_MANY_ARTISTS = 3


@dataclass(frozen=True)
class Entry:
    """A file, or a bag of a feature file. Whatever is not known is empty.

    Attributes:
        name: the path relative to DATA, with `/`; or the bag's id.
        artist: several are parted by `;`.
        album_artist: empty where the album is the `artist`'s own.
        number: the track's, which tells apart an album's two `Allegro`s.
        group: by column, the patient, site or the like whose bags must share a fold.
        split: `train` or `test`, where the data has a fixed split.
    """

    name: str
    artist: str = ""
    album: str = ""
    title: str = ""
    album_artist: str = ""
    number: str = ""
    group: Mapping[str, str] = field(default_factory=dict, hash=False)
    split: str = ""

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def artist_id(self) -> str:
        """Empty where the artist is unknown, or stands for many."""
        return "" if is_compilation(self.artist) else artist_key(self.artist)

    @property
    def album_id(self) -> str:
        """Tells apart albums of one name: by their artist, or a compilation by its folder."""
        owner = self.album_artist or lead_artist(self.artist)
        home = "/".join(_folders(self.name)) if is_compilation(owner) else artist_key(owner)
        return f"{home}/{title_key(self.album)}" if self.album else ""

    @property
    def track_id(self) -> str:
        """The same for the excerpts, or the copies, of one track."""
        if not (self.artist_id and self.title):
            return self.name
        return f"{self.artist_id}/{self.album_id}/{self.number:>03}/{title_key(self.title)}"


def with_embedded_tags(entries: Sequence[Entry], folder: Path) -> list[Entry]:
    """The entries of audio files, corrected by the tags that the files hold."""
    return with_album_artists([_with_embedded(entry, folder) for entry in entries])


def _folders(name: str) -> list[str]:
    """A file's folders, but for its disc's: `Album/CD2`, `Album/Album CD2` or `Album (Disc 2)`."""
    folders: list[str] = []
    for folder in name.split("/")[:-1]:
        album = _DISC_ENDING.sub("", folder)
        key, parent = title_key(album), title_key(folders[-1]) if folders else "\0"
        repeats_parent = album != folder and (key in parent or key.endswith(parent))
        if not (_DISC.fullmatch(folder) or repeats_parent):
            folders.append(album)
    return folders


def from_folders(name: str) -> Entry:
    """`Artist/Album/01 Title.mp3`. A lone folder stands for both the artist and the album."""
    folders = _folders(name)[-2:] or [""]
    stem = Path(name).stem
    title = _TRACK_NUMBER.sub("", stem)
    number = "".join(filter(str.isdigit, stem.removesuffix(title)))
    return Entry(name, folders[0], folders[-1], title, number=number)


def within_roots(entries: Sequence[Entry], roots: Sequence[str]) -> list[Entry]:
    """Where several folders make one collection, their own names are no artist's."""

    def within(entry: Entry) -> Entry:
        root = next((root for root in roots if entry.name.startswith(root)), "")
        whole, own = from_folders(entry.name), from_folders(entry.name.removeprefix(root))
        # Loose files stay under the root's name.
        is_from_root = own.artist and entry.artist == whole.artist
        return replace(entry, artist=own.artist) if is_from_root else entry

    return [within(entry) for entry in entries] if roots else list(entries)


def _with_embedded(entry: Entry, source: Path) -> Entry:
    from tinytag import TinyTag, TinyTagException  # only audio needs it

    try:
        embedded = TinyTag.get(source / entry.name, duration=False)
    except TinyTagException, OSError:
        return entry  # decoding will say what is wrong with the file, if anything is
    artists = [embedded.artist, *embedded.other.get("artist", ())]
    found = {
        "artist": "; ".join(filter(None, artists)) or embedded.albumartist,
        "album": embedded.album,
        "title": embedded.title,
        "album_artist": embedded.albumartist,
        "number": str(embedded.track or ""),
    }
    given: dict[str, Any] = {key: text.strip() for key, text in found.items() if text}
    return replace(entry, **given)


def with_album_artists(entries: Sequence[Entry]) -> list[Entry]:
    """Where tracks of a folder share an album's name but lack its artist, see if they are one."""
    albums = defaultdict(list)
    for entry in entries:
        albums[(*_folders(entry.name), title_key(entry.album))].append(entry)
    owners = {}
    for tracks in albums.values():
        owners.update(dict.fromkeys((track.name for track in tracks), _owner(tracks)))
    return [replace(e, album_artist=e.album_artist or owners[e.name]) for e in entries]


def _owner(tracks: list[Entry]) -> str:
    """Two artists in a folder of many albums more likely each have a `Greatest Hits`."""
    album = title_key(tracks[0].album)
    least = 2 if album in title_key(tracks[0].folder) else _MANY_ARTISTS
    if not album or len({artist_key(lead_artist(track.artist)) for track in tracks}) < least:
        return ""
    stated = {track.album_artist for track in tracks} - {""}
    return stated.pop() if len(stated) == 1 else "Various Artists"
