"""``nermend tag``: run any tagger on a file."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.terminal import describe_sizes, note, running_tagger, say, say_json
from nermend.formats import Reading


@with_reading(without=(*PREDICTION, "tag_column", "map"))
def tag_command(
    tagger: Annotated[str, Argument(metavar="TAGGER", help=options.TAGGER_FORMS)],
    text: Annotated[
        str,
        Argument(
            metavar="INPUT", help=f"Plain text, or any format; labels are ignored. {options.PLACES}"
        ),
    ],
    *,
    output: Annotated[
        str,
        options.output(
            "OUT", "Its ending chooses the format; .jsonl keeps offsets, candidates and scores."
        ),
    ],
    nbest: Annotated[
        str, Option(metavar="N", help="Keep this many candidates; for an HMM, also auto.")
    ] = "1",
    to: options.To = None,
    exact: options.Exact = False,
    cache: options.Cache = None,
    reading: Reading,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Run any tagger on a file."""
    from nermend.live import tag_file

    with running_tagger(tagger, cache, text, output) as progress:
        tagged = tag_file(
            tagger,
            text,
            output,
            nbest=options.parse_list_size(nbest),
            to=to,
            exact=exact,
            jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **reading,
        )
    note(tagged.notes)
    summary = tagged.to_dict()
    if as_json:
        say_json({**summary, "output": output})
    else:
        say(f"Tagged {describe_sizes(summary)}.", f"Wrote {output}")
