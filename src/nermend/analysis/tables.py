"""An analysis laid out for people."""

from nermend.analysis.classes import Kind
from nermend.analysis.summary import MEANINGS, Analysis
from nermend.core.display import described, points
from nermend.formats.markup import html_table
from nermend.scoring.tables import score_rows

_EXAMPLES = 3


def class_rows(analysis: Analysis) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("class", "gold", "predicted", "F1 if mended", "")]
    for kind, group in (*analysis.by_cost, (Kind.CORRECT, analysis.classes[Kind.CORRECT])):
        gold = "-" if kind is Kind.SPURIOUS else f"{group.counts.gold:,}"
        predicted = "-" if kind is Kind.MISSING else f"{group.counts.predicted:,}"
        gain = "" if kind is Kind.CORRECT else points(group.gain)
        rows.append((kind, gold, predicted, gain, MEANINGS[kind]))
    return rows


def analysis_html(analysis: Analysis) -> str:
    examples = [
        (kind, str(each.index), each.context, *(described(each.sentence, s) for s in sides))
        for kind, _ in analysis.by_cost
        for each in analysis.examples(kind)[:_EXAMPLES]
        for sides in [(each.gold, each.predicted)]
    ]
    headings = ("first examples", "sentence", "text", "gold", "predicted")
    return (
        html_table(score_rows(analysis.score))
        + html_table(class_rows(analysis), (0, 4))
        + (html_table([headings, *examples], (0, 2, 3, 4)) if examples else "")
    )
