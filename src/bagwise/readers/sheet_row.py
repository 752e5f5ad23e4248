"""What a row of a tag sheet says."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bagwise.readers.table import place_in


@dataclass(frozen=True)
class SheetRow:
    """What one row says. Its selectors are empty, and its numbers None, where it gives none.

    Attributes:
        sheet: the file that holds the row.
        line: the row's line in it; 0 where a whole file, such as a photo, gave the tags.
        tags: tags that apply somewhere in the thing. There may be none.
        absent: tags that apply nowhere in it.
        file: a file's path, or a bag's id in a feature file.
        folder, artist, album, title: a larger whole, or else what describes the `file`.
        start, end: part of a recording, in seconds.
        region: a region's number, or an instance's id in a feature file.
        x, y: a point of a photo, as fractions of its upright width and height from the top left.
        checked: whether `absent` is `*`: no other tag applies.
        group: by column, the patient, site or the like whose bags must share a fold.
        split: `train` or `test`, where the sheet has a fixed split.
        worksheet: the worksheet, if the workbook has several.
        source: for a label file of one recording, the file or folder that was asked for.

    Examples:
        >>> row = SheetRow(Path("tags.csv"), 2, tags=("wren",), file="dawn.wav", start=5, end=6)
        >>> row.place, row.is_part
        ('tags.csv, line 2', True)
    """

    sheet: Path
    line: int
    tags: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    file: str = ""
    folder: str = ""
    artist: str = ""
    album: str = ""
    title: str = ""
    start: float | None = None
    end: float | None = None
    region: str = ""
    x: float | None = None
    y: float | None = None
    checked: bool = False
    group: Mapping[str, str] = field(default_factory=dict, hash=False)
    split: str = ""
    worksheet: str = ""
    source: Path | None = None

    @property
    def place(self) -> str:
        """Where the row is, for messages."""
        return place_in(self.sheet, self.worksheet, self.line)

    @property
    def is_point(self) -> bool:
        """Whether the row is about a point of a photo."""
        return self.x is not None

    @property
    def is_part(self) -> bool:
        """Whether the row is about part of one file: a span, a region or a point."""
        return self.start is not None or self.end is not None or bool(self.region) or self.is_point


class Sheet(list[SheetRow]):
    """A list of rows, with how they were read.

    Attributes:
        notes: which columns were taken for what, and which were not used.
        columns: the names in the header.
    """

    def __init__(
        self, rows: Iterable[SheetRow] = (), notes: Sequence[str] = (), columns: Sequence[str] = ()
    ) -> None:
        super().__init__(rows)
        self.notes = tuple(dict.fromkeys(notes))
        self.columns = tuple(dict.fromkeys(columns))

    @classmethod
    def joined(cls, sheets: Sequence[Sheet], notes: Sequence[str] = ()) -> Sheet:
        """The sheets' rows in one list, with further `notes`."""
        return cls(
            (row for sheet in sheets for row in sheet),
            [*(note for sheet in sheets for note in sheet.notes), *notes],
            [column for sheet in sheets for column in sheet.columns],
        )
