"""``nermend train``: train one of our taggers."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.score import show_score
from nermend.cli.terminal import describe_sizes, note, say, say_json, showing_progress
from nermend.core.display import percent
from nermend.formats import Reading


@with_reading(without=PREDICTION)
def train_command(
    kind: Annotated[str, Argument(metavar="KIND", help=f"The system: {options.KINDS}.")],
    train: Annotated[str, Argument(metavar="TRAIN", help="Text with the right tags.")],
    *,
    output: Annotated[str, options.output("DIR", "The tagger's folder.")],
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Labelled text to pick the epoch and score it on.")
    ] = None,
    vectors: options.Vectors = None,
    encoder: options.Encoder = None,
    preset: options.Preset = "best",
    epochs: options.Epochs = None,
    hide: Annotated[
        float, Option(metavar="SHARE", help="Of names' words, to hide; try 0.15.")
    ] = 0.0,
    swap: Annotated[float, Option(metavar="SHARE", help="Of the names, to swap at random.")] = 0.0,
    language: options.Lang = None,
    monocase: Annotated[bool, Option("--monocase", help="For hmm, ignore capitals.")] = False,
    unrestricted: Annotated[
        bool,
        Option("--no-restrictions", help="For a Chinese hmm, use no lists of usable characters."),
    ] = False,
    reading: Reading,
    seed: options.Seed = 0,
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
            vectors=vectors,
            encoder=encoder,
            preset=preset,
            epochs=epochs,
            hide=hide,
            swap=swap,
            seed=seed,
            monocase=monocase,
            restricted=not unrestricted,
            progress=progress,
            **reading,
        )
    note(trained.notes)
    if as_json:
        say_json({**trained.to_dict(), "tagger": output})
        return
    say(f"Trained on {describe_sizes(trained.sizes)} ({', '.join(trained.tagger.types)}).")
    if (history := trained.tagger.summary.history) and history.dev:
        best = percent(max(history.dev))
        say(f"Kept epoch {history.kept} of {history.epochs}, with token F1 {best} on dev.")
    if trained.dev:
        say("")
        show_score(trained.dev, "dev")
        say("")
    say(f"Saved in {output}")
