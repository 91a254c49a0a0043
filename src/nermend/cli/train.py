"""The command that trains a tagger."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.summaries import in_words, show_score
from nermend.cli.terminal import say, say_json, showing_progress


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
    say(f"Trained on {in_words(trained.sizes)} ({', '.join(trained.tagger.types)}).")
    if trained.dev:
        say("")
        show_score(trained.dev, "dev")
        say("")
    say(f"Saved in {output}")
