"""The command that runs a tagger."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.summaries import in_words
from nermend.cli.terminal import note, say, say_json, showing_progress
from nermend.formats.opening import Layout


def tag_command(
    tagger: Annotated[str, Argument(metavar="TAGGER", help=options.TAGGER_FORMS)],
    text: Annotated[
        str, Argument(metavar="INPUT", help="Plain text, or a column file, whose tags are ignored.")
    ],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A column file or, if it ends in .jsonl, text, offsets, candidates and scores.",
        ),
    ],
    nbest: Annotated[
        str, Option(metavar="N", help="Keep this many candidates; for an HMM, also auto.")
    ] = "1",
    layout: Annotated[
        Layout | None, Option("--format", help="What INPUT is; else told from its lines.")
    ] = None,
    exact: options.Exact = False,
    labels: options.Labels = None,
    _language: options.IgnoredLang = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Run any tagger on a file."""
    from nermend.live import tag_file

    with showing_progress() as progress:
        tagged = tag_file(
            tagger,
            text,
            output,
            nbest=options.list_size(nbest),
            layout=layout,
            encoding=encoding,
            exact=exact,
            labels=options.label_list(labels),
            progress=progress,
        )
    note(tagged.notes)
    summary = tagged.to_dict()
    if as_json:
        say_json({**summary, "output": output})
    else:
        say(f"Tagged {in_words(summary)}.", f"Wrote {output}")
