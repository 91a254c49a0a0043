"""``nermend compare``: which tagger is better, and the gates for CI."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option

from nermend.cli import options
from nermend.cli.options import with_reading
from nermend.cli.terminal import note, say_json
from nermend.core import InputError
from nermend.core.display import printable
from nermend.formats import Reading
from nermend.scoring import Align

GATE_FAILED = 3


@with_reading()
def compare_command(
    gold: Annotated[str, Argument(metavar="GOLD", help=f"The right names. {options.PLACES}")],
    predictions: Annotated[
        list[str],
        Argument(metavar="PRED", help="Taggers' outputs, in any formats; the baseline first."),
    ],
    *,
    train: options.Train = None,
    fail_under: Annotated[
        float | None,
        Option(
            metavar="F1",
            help=f"Exit with {GATE_FAILED} if a PRED after the baseline, or a lone one, scores "
            "less. As 0.9 or 90.",
        ),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression",
            help=f"Exit with {GATE_FAILED} if a PRED is significantly worse than the baseline.",
        ),
    ] = False,
    alpha: Annotated[float, Option(metavar="LEVEL", help="Of all the tests together.")] = 0.05,
    examples: Annotated[
        int, Option(min=0, metavar="N", help="Of what each PRED fixed and broke of the baseline.")
    ] = 3,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Which tagger is better, where, and whether by more than chance."""
    from nermend.cli.comparisons import show_comparison
    from nermend.comparison import compare_files

    if fail_under is not None and not 0 <= fail_under <= 100:
        raise InputError(f"--fail-under {fail_under:g} is not an F1", "Give one as 0.9 or 90")
    if len(predictions) == 1 and (fail_under is None or fail_on_regression):
        raise InputError("there is only one prediction", "Give the baseline, and then the others")
    result = compare_files(
        gold,
        predictions,
        train=train,
        alpha=alpha,
        seed=seed,
        align=align,
        scheme=scheme,
        strict=strict,
        **reading,
    )
    least = fail_under / 100 if fail_under and fail_under > 1 else fail_under
    failures = result.failures(under=least, regression=fail_on_regression)
    note(result.notes)
    if as_json:
        say_json({**result.to_dict(examples), "failures": failures})
    else:
        show_comparison(result, examples)
    for failure in failures:
        print(f"Failed: {printable(failure)}", file=sys.stderr)
    if failures:
        raise Exit(GATE_FAILED)


@with_reading()
def drop_command(
    files: Annotated[
        list[str],
        Argument(
            metavar="GOLD1 PRED1 GOLD2 PRED2",
            help="Two test sets, each with the tagger's output; or two files that each hold both.",
        ),
    ],
    *,
    train: options.Train = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    as_json: options.Json = False,
) -> None:
    """Why one tagger scores less on a second test set."""
    from nermend.cli.comparisons import show_drop
    from nermend.comparison import drop_files

    result = drop_files(*files, train=train, align=align, scheme=scheme, strict=strict, **reading)
    note(result.notes)
    if as_json:
        say_json(result.to_dict())
    else:
        show_drop(result)
