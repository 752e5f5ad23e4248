"""The `bagwise` command. Each subcommand imports its work when it runs, so help is instant."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bagwise.errors import BagwiseError, printable
from bagwise.garbage import collect_less

if TYPE_CHECKING:
    from bagwise.commands.opening import Tagging

app = typer.Typer(
    help="Learn which clips or regions a tag applies to from tags on whole files, albums or "
    "artists. Start with: bagwise refine FOLDER --tags SHEET -o OUT",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _one_thread_each(cores: int | None) -> int | None:
    """Cores are shared out by file and by fold, so libraries need no threads of their own."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    return cores


Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder of audio, images or features, or a feature file.")
]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder for the results.")]
Sheets = Annotated[
    list[Path] | None,
    Option(
        "--tags",
        metavar="SHEET",
        help="A CSV or .xlsx with a tags column and any of file, folder, artist, album, title; "
        "or Raven or Audacity labels, singly or as a folder. Repeat it to add corrections.",
    ),
]
TagsFrom = Annotated[
    list[str] | None,
    Option(metavar="SOURCE", help="The files' own genre, keywords or folders. It may be repeated."),
]
Completeness = Annotated[
    str | None,
    Option(
        metavar="complete|partial",
        help="Whether a tag that a row omits is absent. By default it is estimated.",
    ),
]
Also = Annotated[
    list[Path] | None,
    Option(
        metavar="MORE", help="Another folder or feature file to learn from. It may be repeated."
    ),
]
BagColumn = Annotated[str, Option(metavar="NAME", help="The column of files or bags.")]
LabelColumns = Annotated[
    list[str] | None, Option(metavar="NAME", help="A column of tags. It may be repeated.")
]
GroupColumns = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A column whose bags must share a fold. It may be repeated."),
]
Features = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="paper or pretrained, in place of the default: rich for audio, extended for images.",
    ),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The pretrained model: a Hugging Face name, a folder or an .onnx file."
    ),
]
EncoderRate = Annotated[int | None, Option(metavar="HZ", help="An ONNX encoder's sample rate.")]
EncoderWindow = Annotated[
    float | None, Option(metavar="SECONDS", help="How much audio an ONNX encoder takes.")
]
Localise = Annotated[bool, Option(help="Place tags more finely than by whole clips or regions.")]
Clip = Annotated[
    float | None,
    Option(
        "--clip", "--clip-length", metavar="SECONDS", help="A clip's length.", show_default="10"
    ),
]
Hop = Annotated[
    float | None,
    Option(metavar="SECONDS", help="From one clip's start to the next.", show_default="its length"),
]
Threshold = Annotated[
    float,
    Option(min=0.001, max=1, metavar="P", help="How sure spans and masks must be."),
]
Exporting = Annotated[bool, Option(help="Write time spans and Audacity labels, or masks.")]
Formats = Annotated[
    list[str] | None,
    Option("--export", metavar="FORMAT", help="Also write raven, coco or xmp. It may be repeated."),
]
Cores = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        callback=_one_thread_each,
        help="How many cores to use.",
        show_default="all",
    ),
]
Cache = Annotated[
    Path | None,
    Option(
        envvar="BAGWISE_CACHE",
        metavar="DIR",
        help="Where features are kept.",
        show_default="your cache folder",
    ),
]


@app.command()
def refine(
    context: typer.Context,
    data: Data,
    out: Out,
    tags: Sheets = None,
    tags_from: TagsFrom = None,
    sheet: Completeness = None,
    also: Also = None,
    bag_column: BagColumn = "",
    label_column: LabelColumns = None,
    group: GroupColumns = None,
    learner: Annotated[
        str, Option(metavar="NAME", help="Another, such as mi-svm or dmiml-l2.")
    ] = "refiner",
    features: Features = None,
    encoder: Encoder = None,
    encoder_rate: EncoderRate = None,
    encoder_window: EncoderWindow = None,
    clip: Clip = None,
    hop: Hop = None,
    localise: Localise = True,
    threshold: Threshold = 0.5,
    exports: Exporting = True,
    export: Formats = None,
    cores: Cores = None,
    cache: Cache = None,
) -> None:
    """Learn from a tag sheet, and score every clip or region."""
    from bagwise.commands.options import Exports, Resources
    from bagwise.commands.refine import refine

    summary = refine(
        data,
        _tagging(context),
        out,
        learner=learner,
        features=_feature_options(context),
        exports=Exports(threshold, exports, export or []),
        resources=Resources(cores, cache),
    )
    _show(summary)


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model.bagwise that refine wrote.")],
    data: Data,
    out: Out,
    bag_column: BagColumn = "",
    threshold: Threshold = 0.5,
    exports: Exporting = True,
    export: Formats = None,
    cores: Cores = None,
    cache: Cache = None,
) -> None:
    """Apply a saved model to other files."""
    from bagwise.commands.options import Exports, Resources
    from bagwise.commands.predict import predict

    chosen = Exports(threshold, exports, export or [])
    resources = Resources(cores, cache)
    _show(predict(model, data, out, bag_column=bag_column, exports=chosen, resources=resources))


@app.command()
def evaluate(
    context: typer.Context,
    data: Data,
    out: Out,
    tags: Sheets = None,
    tags_from: TagsFrom = None,
    sheet: Completeness = None,
    also: Also = None,
    bag_column: BagColumn = "",
    label_column: LabelColumns = None,
    group: GroupColumns = None,
    learner: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeat it to compare several.", show_default="refiner"),
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="How many folds.")] = 5,
    repetitions: Annotated[int, Option(min=1, metavar="N", help="How often to draw folds.")] = 1,
    truth: Annotated[
        Path | None,
        Option(metavar="PATH", help="A timed sheet or a folder of masks, to score placement by."),
    ] = None,
    threshold: Threshold = 0.5,
    features: Features = None,
    encoder: Encoder = None,
    encoder_rate: EncoderRate = None,
    encoder_window: EncoderWindow = None,
    clip: Clip = None,
    hop: Hop = None,
    localise: Localise = True,
    cores: Cores = None,
    cache: Cache = None,
) -> None:
    """Cross-validate learners, never splitting an artist or a folder."""
    from bagwise.commands.evaluate import evaluate
    from bagwise.commands.options import Resources

    summary = evaluate(
        data,
        _tagging(context),
        out,
        learners=learner or ["refiner"],
        folds=folds,
        repetitions=repetitions,
        truth=truth,
        threshold=threshold,
        features=_feature_options(context),
        resources=Resources(cores, cache),
    )
    _show(summary)


@app.command()
def search(
    out: Annotated[Path, Argument(metavar="OUT", help="The folder that refine or predict wrote.")],
    tags: Annotated[
        list[str] | None, Argument(metavar="TAG...", help="All must apply. In any spelling.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="TAG", help="A tag that must not apply.")
    ] = None,
    like: Annotated[
        str | None,
        Option(metavar="FILE[@TIME]", help="Find parts like this file, or its time or region."),
    ] = None,
    playlist: Annotated[
        Path | None, Option(metavar="FILE", help="Write the results as an M3U8 playlist.")
    ] = None,
    top: Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many to print.")] = 10,
    refined: Annotated[bool, Option("--refined", help="Rank knowing the sheet's tags.")] = False,
) -> None:
    """Print the best clips or regions for some tags, or those like a given one."""
    from bagwise.commands.search import Query, search

    query = Query(tags or [], without or [], like)
    _show(search(out, query, top=top, refined=refined, playlist=playlist))


@app.command("cache")
def show_cache(
    clear: Annotated[bool, Option("--clear", help="Remove all cached features.")] = False,
    cache: Cache = None,
) -> None:
    """Show the size of the feature cache, or clear it."""
    from bagwise.commands.cache import show_cache

    _show(show_cache(cache, clear=clear))


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to make.")]) -> None:
    """Write a study folder, with settings and sample collections."""
    from bagwise.pipeline.project import init_project

    init_project(folder)
    _show([f"Wrote {folder}. In it, `bagwise run` builds the studies that params.yaml lists."])


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    add_help_option=False,
)
def run(context: typer.Context) -> None:
    """Run the pipeline here. It takes Snakemake's options."""
    from bagwise.pipeline.project import run_workflow

    raise typer.Exit(run_workflow(context.args))


def main() -> None:
    """Bad input, and a disk that is full or read-only, end in one message and status 2."""
    collect_less()
    try:
        app(prog_name="bagwise")
    except (BagwiseError, OSError, MemoryError) as error:
        typer.echo(f"Error: {printable(_message(error))}", err=True)
        sys.exit(2)


def _tagging(context: typer.Context) -> Tagging:
    from bagwise.commands.opening import Tagging

    given = context.params
    return Tagging(
        sheets=[*map(Path, given["tags"] or ())],
        sources=given["tags_from"] or (),
        bag_column=given["bag_column"],
        label_columns=given["label_column"] or (),
        group_columns=given["group"] or (),
        also=[*map(Path, given["also"] or ())],
        completeness=given["sheet"],
    )


def _feature_options(context: typer.Context) -> dict[str, object]:
    """The options on how files are described, as far as they differ from their defaults."""
    names = "features", "encoder", "encoder_rate", "encoder_window", "clip", "hop", "localise"
    defaults = {parameter.name: parameter.default for parameter in context.command.params}
    return {name: value for name in names if (value := context.params[name]) != defaults[name]}


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try fewer files or tags, longer clips or fewer --cores."
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'}: {error.strerror or error}. Mend that, and run again."
    return str(error)


def _show(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding
    text = "\n".join(map(printable, lines))
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))
