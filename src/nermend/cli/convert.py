"""The command that converts files."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.reading import PREDICTION, with_reading
from nermend.cli.summaries import in_words
from nermend.cli.terminal import note, say, say_json
from nermend.formats import Reading, Scheme, convert


@with_reading(without=PREDICTION)
def convert_command(
    source: Annotated[str, Argument(metavar="INPUT", help=f"Labelled text. {options.PLACES}")],
    output: Annotated[str, Argument(metavar="OUT", help="Its ending chooses the format.")],
    *,
    to: options.To = None,
    scheme: Annotated[
        Scheme | None, Option(case_sensitive=False, help="The tag scheme to write.")
    ] = None,
    drop: options.Drop = None,
    reading: Reading,
    as_json: options.Json = False,
) -> None:
    """Write a file in another format or tag scheme."""
    result = convert(source, output, to=to, scheme=scheme, drop=options.listed(drop), **reading)
    note(result.notes)
    if as_json:
        say_json({**result.sizes, "output": output})
    else:
        say(f"Converted {in_words(result.sizes)}.", f"Wrote {output}")
