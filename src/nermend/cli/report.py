"""``nermend report``: the page, and its summary in the terminal."""

from shutil import get_terminal_size
from textwrap import wrap
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from nermend.cli import options
from nermend.cli.analyze import show_classes
from nermend.cli.compare import show_comparison
from nermend.cli.options import with_reading
from nermend.cli.repair import show_fit
from nermend.cli.terminal import note, running_tagger, say, say_json
from nermend.core.display import counted, join_words, percent, printable
from nermend.inputs.reading import PairedReading

if TYPE_CHECKING:
    from nermend.report import Report


@with_reading()
def report_command(
    gold: options.Gold,
    predicted: Annotated[
        list[str] | None,
        Argument(metavar="PRED", help="The tagger's output. Others after it are compared with it."),
    ] = None,
    *,
    output: Annotated[str, options.output("FILE.html", "The page.")],
    tagger: Annotated[
        str | None,
        Option("--tagger", metavar="TAGGER", help=f"In place of PRED. {options.TAGGER_FORMS}"),
    ] = None,
    nbest: Annotated[str, Option(metavar="N", help="The candidates to ask --tagger for.")] = "30",
    limit: Annotated[int, Option(metavar="N", help="The names to explain --tagger on.")] = 1000,
    exact: options.Exact = False,
    cache: options.Cache = None,
    train: options.Train = None,
    encoder: options.Evidence = None,
    language: options.Lang = None,
    reading: PairedReading,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """One page: what is wrong, what to do next, and how much repair would mend."""
    from nermend.report import write_report

    with running_tagger(tagger, cache, gold, train, output) as progress:
        report = write_report(
            gold,
            predicted,
            output=output,
            tagger=tagger,
            nbest=options.parse_list_size(nbest),
            limit=limit,
            exact=exact,
            train=train,
            encoder=encoder,
            language=language,
            seed=seed,
            progress=progress,
            **reading,
        )
    note(report.notes)
    if cache is not None and not as_json:
        note([f"Add {join_words(['--cache', cache])} to any command below, to reuse the answers."])
    if as_json:
        say_json(report.to_dict())
    else:
        show_report(report)


def show_report(report: "Report") -> None:
    from nermend.report.browser import link_to_rows

    overall, page = report.analysis.score.overall, report.page.absolute()
    say(
        f"{report.sources['prediction']}: F1 {percent(overall.f1)} (precision "
        f"{percent(overall.precision)}, recall {percent(overall.recall)})"
    )
    for number, finding in enumerate(report.findings, 1):
        say("", f"{number}. {finding.headline}")
        _say_indented(finding.detail, f"Next: {finding.step}")
        if finding.command:
            say(f"     {finding.command}")
        if finding.examples:
            address = page.as_uri() + link_to_rows(finding.where)
            say(f"   {counted(finding.examples, 'example')}: {address}")
    say("")
    if report.comparison:
        show_comparison(report.comparison, 0)
        say("", f"The rest is about {report.sources['prediction']}.", "")
    show_classes(report.analysis)
    for n, counts in list(report.analysis.ceiling.items())[-1:]:
        say(f"The best of each sentence's {n} candidates would score {percent(counts.f1)}.")
    if report.explanation:
        headline, *details = report.explanation.findings
        say("", headline)
        _say_indented(" ".join(details))
    say("")
    show_fit(report.fit, report.encoder_command)
    if suspects := len(report.trial.suspects):
        say(f"{counted(suspects, 'doubtful gold label')} to review: {page.as_uri()}#audit")
    say(*filter(None, [report.trial.note]), f"The page is at {page}")


def _say_indented(*paragraphs: str) -> None:
    width = max(40, min(100, get_terminal_size().columns)) - 3
    for text in map(printable, paragraphs):
        say(*(f"   {line}" for line in wrap(text, width, break_on_hyphens=False)))
