"""The commands that describe a prediction: score, analyze, report and demo."""

from typing import Annotated

from typer import Option

from nermend.analysis import analyze
from nermend.analysis.summary import ERROR_KINDS
from nermend.cli import options
from nermend.cli.summaries import show_analysis, show_examples, show_report, show_score
from nermend.cli.terminal import note, say, say_json, showing_progress
from nermend.formats import read
from nermend.scoring import Align, Level, read_pair, score

_EXAMPLES = 3


def score_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    level: Annotated[Level, Option(help="Count whole names, or their tokens.")] = Level.NAME,
    untyped: Annotated[bool, Option("--untyped", help="Merge all types first.")] = False,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Precision, recall and F1, overall and by type."""
    pair = read_pair(gold, predicted, encoding=encoding, align=align, scheme=scheme, strict=strict)
    result = score(pair.gold, pair.predicted, level=level, typed=not untyped)
    note(pair.notes)
    if as_json:
        say_json({**result.to_dict(), "ill_formed": pair.ill_formed})
    else:
        show_score(result, f"{'untyped ' * untyped}{level}s")


def analyze_command(
    gold: options.Gold,
    predicted: options.Predicted = None,
    train: options.Train = None,
    language: options.Lang = None,
    show: Annotated[
        list[str] | None,
        Option(
            metavar="TOPIC",
            help="List the examples behind a figure: a class (missing), a type (PER), a confusion "
            "(ORG:LOC), a cause (nominal), unseen or inconsistent. May be repeated.",
        ),
    ] = None,
    examples: Annotated[
        int | None,
        Option(min=0, metavar="N", help=f"Per topic. Default: {_EXAMPLES}, or all with --show."),
    ] = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    encoding: options.Encoding = "utf-8",
    as_json: options.Json = False,
) -> None:
    """Errors by class, what each class costs, and examples."""
    pair = read_pair(gold, predicted, encoding=encoding, align=align, scheme=scheme, strict=strict)
    training = None if train is None else read(train, encoding=encoding)
    analysis = analyze(pair.gold, pair.predicted, train=training, language=language)
    topics = {topic: analysis.examples(topic) for topic in show or ERROR_KINDS}
    in_summary = _EXAMPLES if examples is None else examples
    most = examples if show else in_summary
    note(pair.notes)
    if as_json:
        listed = {topic: [e.to_dict() for e in found[:most]] for topic, found in topics.items()}
        say_json({**analysis.to_dict(), "ill_formed": pair.ill_formed, "examples": listed})
    elif show:
        for topic, found in topics.items():
            show_examples(topic, found, most)
    else:
        show_analysis(analysis, in_summary)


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
    labels: options.Labels = None,
    train: options.Train = None,
    language: options.Lang = None,
    strict: options.Strict = False,
    scheme: options.TagScheme = None,
    align: options.Alignment = Align.TOKENS,
    encoding: options.Encoding = "utf-8",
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
            labels=options.label_list(labels),
            train=train,
            encoding=encoding,
            align=align,
            scheme=scheme,
            strict=strict,
            language=language,
            seed=seed,
            progress=progress,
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
