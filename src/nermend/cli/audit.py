"""``nermend audit``: find label errors in the gold."""

from typing import Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_json, showing_progress
from nermend.core.display import counted
from nermend.formats import Reading
from nermend.scoring import Align


@with_reading()
def audit_command(
    gold: Annotated[str, Argument(metavar="GOLD", help=f"The labels to check. {options.PLACES}")],
    predictions: Annotated[
        list[str] | None,
        Argument(metavar="PRED", help="Outputs of taggers not trained on GOLD, if any."),
    ] = None,
    *,
    train: options.Train = None,
    encoder: options.Evidence = None,
    top: Annotated[int, Option(min=0, metavar="N", help="How many suspects to print.")] = 20,
    output: Annotated[
        str | None, options.output("FILE", "Every suspect (.tsv, .csv, .json, .jsonl).")
    ] = None,
    language: options.Lang = None,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Gold labels that are probably wrong, ranked, each with a suggestion."""
    from nermend.audit import audit_files

    with showing_progress() as progress:
        result = audit_files(
            gold,
            predictions or (),
            output=output,
            train=train,
            encoder=encoder,
            language=language,
            align=align,
            scheme=scheme,
            seed=seed,
            progress=progress,
            **reading,
        )
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
        return
    shown = result.suspects[:top]
    say(f"{counted(len(result.suspects), 'suspect')} in a gold of {counted(result.names, 'name')}.")
    if shown:
        say("Most suspect first. Further down, the gold is more often right.")
    for rank, row in enumerate((each.to_dict() for each in shown), start=1):
        say("", f"{rank}. line {row['line']}: {row['context']}")
        say("   gold {gold}; suggested {suggested}; score {score:.2f}".format_map(row))
        say(*(f"   - {reason}" for reason in row["reasons"]))
    if output:
        say("", f"Wrote {output}")
    elif len(shown) < len(result.suspects):
        say("", "For the rest, raise --top, or name a new file with -o.")
