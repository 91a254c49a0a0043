"""The commands of the masked-word study: study make and study score."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say, say_json
from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats import Reading
from nermend.scoring import Align


@with_reading()
def make_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    *,
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="A new folder for the pages and the key.")
    ],
    only: Annotated[
        Literal["context", "word"], Option(help="What people see: the sentence, or the word.")
    ] = "context",
    right: Annotated[int, Option(metavar="N", help="Items that the tagger had right.")] = 20,
    wrong: Annotated[int, Option(metavar="N", help="Items that it had wrong.")] = 200,
    batch: Annotated[int, Option(metavar="N", help="Items on a page, beside two checks.")] = 10,
    level: Annotated[
        Literal["name", "token"] | None,
        Option(help="Ask about tokens or whole names. Default: names in Chinese."),
    ] = None,
    describe: Annotated[
        list[str] | None,
        Option(metavar="TYPE=TEXT", help="What the instructions say of a type. May be repeated."),
    ] = None,
    language: options.Lang = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write pages that ask people for a word's type, from its context or from the word alone."""
    from nermend.study import Plan, make_study
    from nermend.study.making import PAGES
    from nermend.study.records import KEY_FILE

    plan = Plan(
        shown=only,
        right=right,
        wrong=wrong,
        batch=batch,
        level=level,
        language=language,
        meanings=dict(map(_parse_meaning, describe or ())),
        seed=seed,
    )
    study = make_study(
        gold,
        predicted,
        output=output,
        plan=plan,
        align=align,
        scheme=scheme,
        strict=strict,
        **reading,
    )
    note(study.notes)
    if as_json:
        say_json(study.to_dict())
        return
    items, pages = counted(len(study.key.items), "item"), counted(len(study.pages), "page")
    say(
        f"Wrote {items}, {study.right:,} of which the tagger had right, on {pages}.",
        f"Give each page in {Path(output, PAGES)} to three people.",
        f"Keep {Path(output, KEY_FILE)} from them: it holds the answers, and study score needs it.",
    )


@with_reading()
def score_command(
    study: Annotated[str, Argument(metavar="DIR", help="The folder from study make, or its key.")],
    answers: Annotated[
        list[str], Argument(metavar="ANSWERS", help="Downloaded files, or folders of them.")
    ],
    *,
    predictions: Annotated[
        list[str] | None,
        Option("--pred", metavar="FILE", help="Another tagger's output. May be repeated."),
    ] = None,
    gold: Annotated[
        str | None, Option(metavar="FILE", help="With --pred: the text of the study.")
    ] = None,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Every item (.tsv, .csv, .json, .jsonl)."),
    ] = None,
    examples: Annotated[int, Option(min=0, metavar="N", help="For each kind of outcome.")] = 3,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    as_json: options.Json = False,
) -> None:
    """Drop those who fail the checks, take majorities, and set people beside taggers."""
    from nermend.cli.studies import show_study_result
    from nermend.study import score_study

    findings = score_study(
        study,
        answers,
        gold=gold,
        predictions=predictions or (),
        output=output,
        align=align,
        scheme=scheme,
        strict=strict,
        **reading,
    )
    note(findings.notes)
    if as_json:
        say_json(findings.to_dict())
        return
    show_study_result(findings, examples)
    if output:
        say("", f"Wrote {output}")


def _parse_meaning(rule: str) -> tuple[str, str]:
    label, equals, text = rule.partition("=")
    if not equals:
        cause = f"--describe {quoted(rule)} has no ="
        raise InputError(cause, 'Write it as in --describe "DRUG=a medicine"')
    return label.strip(), text.strip()
