"""``nermend correct``: apply a review of label errors to the gold."""

from typing import Annotated

from typer import Argument

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.terminal import note, say, say_json
from nermend.core.display import counted
from nermend.formats import Reading


@with_reading(without=PREDICTION)
def correct_command(
    gold: Annotated[str, Argument(metavar="GOLD", help=f"As it was audited. {options.PLACES}")],
    decisions: Annotated[
        str,
        Argument(metavar="DECISIONS", help="The report's download, or audit's table filled in."),
    ],
    *,
    output: Annotated[str, options.output("OUT", "The corrected gold, in its own format.")],
    reading: Reading,
    as_json: options.Json = False,
) -> None:
    """Write the gold again, with only the accepted suspects changed."""
    from nermend.audit import correct

    result = correct(gold, decisions, output, **reading)
    note(result.notes)
    if as_json:
        say_json(result.to_dict() | {"output": output})
        return
    changes = ", ".join(f"{count:,} {kind}" for kind, count in result.changes.items() if count)
    say(
        f"{counted(result.accepted, 'decision')} accepted, and {result.rejected:,} rejected.",
        f"Entities: {changes or 'none changed'}.",
        f"Wrote {output}",
    )
