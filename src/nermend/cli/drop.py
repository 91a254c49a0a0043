"""``nermend drop``: why F1 falls on a second test set."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_json, say_table
from nermend.core.display import percent
from nermend.inputs.reading import PairedReading

if TYPE_CHECKING:
    from nermend.comparison import Drop


@with_reading()
def drop_command(
    files: Annotated[
        list[str],
        Argument(
            metavar="GOLD1 PRED1 GOLD2 PRED2",
            help="Two test sets, each with the tagger's output; or two files that each hold both.",
        ),
    ],
    *,
    train: options.Train = None,
    reading: PairedReading,
    as_json: options.Json = False,
) -> None:
    """Why one tagger scores less on a second test set."""
    from nermend.comparison import drop_files

    result = drop_files(*files, train=train, **reading)
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
    else:
        _show_drop(result)


def _show_drop(drop: "Drop") -> None:
    from nermend.comparison.drop import UNSEEN

    headline, *parts = drop.sentences
    say(headline, *(f"  {part}" for part in parts), "")
    sides = drop.first, drop.second
    kinds: list[tuple[str, str | None, bool | None]] = [(t, t, None) for t in drop.labels]
    if UNSEEN in drop.parts:
        kinds += [("seen in training", None, False), ("unseen", None, True)]
    rows = [["gold names", "share 1", "share 2", "recall 1", "recall 2"]]
    for title, label, is_unseen in kinds:
        shares = (percent(side.share(label=label, is_unseen=is_unseen)) for side in sides)
        counts = (side.of(label=label, is_unseen=is_unseen) for side in sides)
        rows.append([title, *shares, *(percent(c.recall) if c.gold else "-" for c in counts)])
    say_table(rows)
