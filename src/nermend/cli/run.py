"""The commands that train a tagger and run one: train and tag."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.summaries import show_score
from nermend.cli.terminal import note, say, say_json, showing_progress
from nermend.core.display import counted
from nermend.formats.opening import Layout
from nermend.languages import Language


def train_command(
    kind: Annotated[str, Argument(metavar="KIND", help="The system: hmm.")],
    train: Annotated[str, Argument(metavar="TRAIN", help="Column file with the right tags.")],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The tagger's folder.")],
    dev: Annotated[str | None, Option(metavar="FILE", help="Labelled text to score it on.")] = None,
    language: options.Lang = None,
    monocase: Annotated[bool, Option("--monocase", help="Ignore capitals.")] = False,
    unrestricted: Annotated[
        bool, Option("--no-restrictions", help="For Chinese, use no lists of usable characters.")
    ] = False,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Train a tagger on labelled text."""
    from nermend.live import train_file

    with showing_progress() as progress:
        trained = train_file(
            kind,
            train,
            output,
            dev=dev,
            language=language,
            monocase=monocase,
            restricted=not unrestricted,
            encoding=encoding,
            progress=progress,
        )
    if as_json:
        say_json({**trained.to_dict(), "tagger": output})
        return
    say(f"Trained on {_sizes(trained.sizes)} ({', '.join(trained.tagger.types)}).")
    if trained.dev:
        say("")
        show_score(trained.dev, "dev")
        say("")
    say(f"Saved in {output}")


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
    _language: Annotated[Language | None, Option("--lang", hidden=True)] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Run any tagger on a file."""
    # --lang is accepted and changes nothing: tokens are cut by script, and a tagger keeps its own.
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
        say(f"Tagged {_sizes(summary)}.", f"Wrote {output}")


def _sizes(sizes: dict[str, int]) -> str:
    sentences, tokens, names = (counted(sizes[f"{n}s"], n) for n in ("sentence", "token", "name"))
    return f"{sentences} and {tokens}, with {names}"
