"""The commands that write the page: report and demo."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from nermend.cli import options
from nermend.cli.reading import with_reading
from nermend.cli.summaries import show_fit, show_score
from nermend.cli.terminal import note, say, say_json, showing_progress
from nermend.core.display import percent
from nermend.formats import Reading
from nermend.scoring import Align

if TYPE_CHECKING:
    from nermend.report import Report


@with_reading()
def report_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    *,
    output: Annotated[str, Option("--output", "-o", metavar="FILE.html", help="The page.")],
    tagger: Annotated[
        str | None,
        Option("--tagger", metavar="TAGGER", help=f"In place of PRED. {options.TAGGER_FORMS}"),
    ] = None,
    nbest: Annotated[str, Option(metavar="N", help="The candidates to ask --tagger for.")] = "30",
    limit: Annotated[int, Option(metavar="N", help="The names to explain --tagger on.")] = 1000,
    exact: options.Exact = False,
    train: options.Train = None,
    language: options.Lang = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    reading: Reading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """One page: what is wrong, and how much repair would mend."""
    from nermend.report import write_report

    with showing_progress() as progress:
        report = write_report(
            gold,
            predicted,
            output=output,
            tagger=tagger,
            nbest=options.list_size(nbest),
            limit=limit,
            exact=exact,
            train=train,
            align=align,
            scheme=scheme,
            strict=strict,
            language=language,
            seed=seed,
            progress=progress,
            **reading,
        )
    note(report.pair.notes)
    if as_json:
        say_json(report.to_dict())
    else:
        show_report(report)


def demo_command(
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="For the page and the sample's files.")
    ] = "nermend-demo",
    as_json: options.Json = False,
) -> None:
    """Run the report on a built-in sample, offline."""
    from nermend.demo import run_demo

    with showing_progress() as progress:
        report = run_demo(output, progress=progress)
    if as_json:
        say_json(report.to_dict())
    else:
        say("An HMM, trained and run on invented, model-labelled news:", "")
        show_report(report)


def show_report(report: "Report") -> None:
    show_score(report.analysis.score)
    for n, counts in list(report.analysis.ceiling.items())[-1:]:
        say(f"The best of each sentence's {n} candidates would score {percent(counts.f1)}.")
    if report.explanation:
        say("", *report.explanation.findings)
    say("")
    show_fit(report.fit)
    say(f"The page is at {report.page.absolute()}")
