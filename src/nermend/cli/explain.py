"""``nermend explain``: whether a tagger reads the word or its context."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import PREDICTION, with_reading
from nermend.cli.terminal import note, running_tagger, say, say_json
from nermend.formats import Reading

_EXAMPLES = 3


@with_reading(without=PREDICTION)
def explain_command(
    tagger: Annotated[str, Argument(metavar="TAGGER", help=options.TAGGER_FORMS)],
    gold: Annotated[str, Argument(metavar="GOLD", help="Text with the right tags.")],
    *,
    train: options.Train = None,
    swaps: Annotated[
        int | None,
        Option(metavar="N", help="Swap every name N times for each kind. Default: a sample, once."),
    ] = None,
    all_tokens: Annotated[
        bool, Option("--all-tokens", help="Probe every token, one at a time, and count tokens.")
    ] = False,
    limit: Annotated[
        int | None, Option(metavar="N", help="Probe a sample of N names, and give intervals.")
    ] = None,
    inside: Annotated[
        bool, Option("--inside", help="Add a gated tagger's gates, or a transformer's attention.")
    ] = False,
    show: Annotated[
        list[str] | None,
        Option(metavar="TOPIC", help="List the names with a verdict or a cause. May repeat."),
    ] = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Every verdict (.tsv, .csv, .json, .jsonl)."),
    ] = None,
    exact: options.Exact = False,
    cache: options.Cache = None,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Did the tagger read each name, or the sentence around it?"""
    from nermend.cli.explanations import show_cases, show_explanation
    from nermend.explain.cases import check_topic
    from nermend.live import explain_file

    for topic in show or ():
        check_topic(topic)
    with running_tagger(tagger, cache, gold, train, output) as progress:
        result = explain_file(
            tagger,
            gold,
            output=output,
            train=train,
            swaps=swaps,
            all_tokens=all_tokens,
            limit=limit,
            inside=inside,
            exact=exact,
            seed=seed,
            progress=progress,
            **reading,
        )
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
        return
    for topic in show or ():
        show_cases(topic, result.examples(topic), None)
    if not show:
        show_explanation(result, _EXAMPLES)
    if output:
        say(f"Wrote {output}")
