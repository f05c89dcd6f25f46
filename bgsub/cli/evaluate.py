"""`bgsub evaluate`: scores against ground truth, as a table or JSON."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.config import config_option
from bgsub.cli.options import given, options_of
from bgsub.cli.terminal import progress
from bgsub.settings import option_name
from bgsub.video.settings import ModelSettings

if TYPE_CHECKING:
    from bgsub.evaluation import masks

_EXAMPLES = """\b
Examples:
  bgsub evaluate dataset/
  bgsub evaluate dataset/highway --sensitivity 1.3 --errors errors/
  bgsub evaluate photos/ --json
"""

_HEADINGS = {"f_measure": "F-measure", "rand_index": "Rand index"}

Row = dict[str, Any]


@click.command(epilog=_EXAMPLES, short_help="Score masks or regions against ground truth.")
@click.argument("folder")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--errors",
    metavar="FOLDER",
    help="Draw each scored frame: true foreground in green, false in red, missed in blue.",
)
@click.option("--overwrite", is_flag=True, help="Replace error pictures that exist.")
@options_of(ModelSettings)
@config_option()
def evaluate(folder: str, as_json: bool, errors: str | None, overwrite: bool, **options: Any) -> None:
    """Score the videos or the stills in FOLDER.

    A video is a folder of input/, groundtruth/ and temporalROI.txt, as in CDnet; FOLDER is one, or holds
    several. Stills are images/NAME.jpg with groundtruth/NAME_1.png, NAME_2.png, ..., and are segmented with
    the default settings.
    """
    from bgsub.evaluation.regions import holds_stills

    settings = given(ModelSettings, options)
    if not holds_stills(folder):
        kind, rows = "sequences", _score_videos(folder, settings, errors, overwrite)
    elif unfit := [*settings, *(["errors"] if errors else [])]:
        raise click.UsageError(f"{option_name(unfit[0])} is for videos, and {folder} holds stills")
    else:
        kind, rows = "images", _score_stills(folder)
    scores = [column for column, value in rows[0].items() if isinstance(value, float)]
    mean = {column: statistics.fmean(row[column] for row in rows) for column in scores}
    if as_json:
        click.echo(json.dumps({kind: rows, "mean": mean}, indent=2))
    else:
        click.echo(_table([*rows, {"name": "mean", **mean}]))


def _score_videos(folder: str, settings: dict[str, Any], errors: str | None, overwrite: bool) -> list[Row]:
    from bgsub.evaluation.masks import find_sequences
    from bgsub.media.files import check_outputs

    sequences = find_sequences(folder)
    drawn = {sequence: f"{Path(errors) / sequence.name}/" for sequence in sequences} if errors else {}
    inputs = [sequence.folder / part for sequence in sequences for part in ("input", "groundtruth")]
    check_outputs(drawn.values(), inputs, overwrite)
    return [_score_video(sequence, settings, drawn.get(sequence)) for sequence in sequences]


def _score_video(sequence: "masks.Sequence", settings: dict[str, Any], errors: str | None) -> Row:
    import numpy as np

    from bgsub.evaluation.masks import error_picture
    from bgsub.media.files import Draft, frame_name, naming_errors
    from bgsub.media.images import encode_image
    from bgsub.video.subtractor import Subtractor

    subtractor = Subtractor(**settings)
    with progress(len(sequence), "frames", sequence.name) as bar:

        def subtract(frame: np.ndarray) -> np.ndarray:
            bar.update()
            return subtractor.apply(frame)

        if not errors:
            return sequence.score(subtract)._asdict()
        draft = Draft(errors)

        def draw(number: int, frame: np.ndarray, outcomes: np.ndarray) -> None:
            with naming_errors(errors):
                (draft.path / frame_name(number - 1)).write_bytes(
                    encode_image(error_picture(frame, outcomes))
                )

        scores = sequence.score(subtract, draw)
        draft.finish()
        return scores._asdict()


def _score_stills(folder: str) -> list[Row]:
    from bgsub.evaluation.regions import score_stills
    from bgsub.still.segmenter import segment

    rows = []
    with progress(None, "images") as bar:
        for scores in score_stills(folder, lambda image: segment(image).regions):
            rows.append(scores._asdict())
            bar.update()
    return rows


def _table(rows: Sequence[Row]) -> str:
    columns = list(rows[0])
    lines = [[_HEADINGS.get(column, column) for column in columns]]
    lines += [[_cell(row.get(column, "")) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in lines
    )


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
