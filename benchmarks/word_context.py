"""Agarwal et al.'s tables, rebuilt beside their figures.

Each system and its output are kept in the work folder, so that a run can be stopped and resumed.
Use a new folder for other options.
"""

import gc
from dataclasses import replace
from pathlib import Path

import paper_figures as paper
from common import ENGLISH, arguments, print_table
from nermend.core.display import percent
from nermend.core.documents import sizes_of
from nermend.explain import (
    crossed,
    giveaways,
    honorific_share,
    mean_gauges,
    oracle,
    seen_share,
    sports_share,
    token_confusion,
)
from nermend.formats import read
from nermend.live import load_tagger
from nermend.scoring import score
from nermend.taggers.system import Preset
from panels import MASKED, SYSTEMS, Panel, thinned

MUC_TYPES = {"PERSON": "PER", "ORGANIZATION": "ORG", "LOCATION": "LOC"}
MUC_TYPES |= dict.fromkeys(("DATE", "TIME", "MONEY", "PERCENT"), "O")
ATTENTION_SENTENCES = 300


def beside(ours: str, theirs: object) -> str:
    return ours if theirs is None else f"{ours} ({theirs})"


def systems(panels: list[Panel]) -> None:
    """Table 1: token F1, with the paper's in brackets, and the CPU seconds of training."""
    first = panels[0]

    def row(kind: str) -> list[str]:
        cells = [kind]
        for panel in panels:
            cells.append(beside(panel.f1(kind), paper.TYPED.get(kind, {}).get(panel.name)))
        names = score(*first.texts(kind)).overall
        return [*cells, percent(names.f1), first.seconds(kind)]

    headings = (panel.name for panel in panels)
    print_table(["system", *headings, f"{first.name} by name", "seconds"], map(row, SYSTEMS))


def precision(panels: list[Panel]) -> None:
    """Table 1's precision / recall, and Table 8's untyped F1."""

    def row(kind: str) -> list[str]:
        cells = [kind]
        for panel in panels:
            counts = score(*panel.texts(kind), level="token").overall
            ours = f"{100 * counts.precision:.1f} / {100 * counts.recall:.1f}"
            cells.append(beside(ours, paper.RATIOS.get(kind, {}).get(panel.name)))
            cells.append(
                beside(panel.f1(kind, typed=False), paper.UNTYPED.get(kind, {}).get(panel.name))
            )
        return cells

    headings = (heading for panel in panels for heading in (f"{panel.name} P / R", "untyped F1"))
    print_table(["system", *headings], map(row, SYSTEMS))


def gates(panels: list[Panel]) -> None:
    """Table 2: mean gates."""
    panel, names = panels[0], ("context gate", "word gate")
    means = mean_gauges(load_tagger(panel.model("gated")), *panel.texts("gated"))
    rows = (
        [group, *map(beside, (f"{means[gate][group]:.3f}" for gate in names), figures)]
        for group, figures in paper.GATES.items()
    )
    print_table(["tokens", *names], rows)


def patterns(panels: list[Panel]) -> None:
    """Table 3, the name tokens seen in training, and the first give-away contexts."""
    rows = {}
    for panel in panels:
        parts = {f"{panel.folder.name} train": panel.train, f"{panel.folder.name} dev": panel.dev}
        for name, text in (parts | {panel.name: panel.test}).items():
            if text and name not in rows:
                shares = [honorific_share(text), sports_share(text)]
                shares += [seen_share(text, panel.train)] if text is panel.test else []
                cells = [*map(beside, map(percent, shares), paper.PATTERNS[name]), ""][:3]
                found = (f"`{each.context}` {each.label}" for each in giveaways(text, most=3))
                rows[name] = [name, *cells, "; ".join(found)]
    print_table(["text", "honorifics", "sports", "seen", "give-aways"], rows.values())


def oracles(panels: list[Panel]) -> None:
    """Tables 6 and 7: the token F1 of an oracle over several systems, and of one to compare."""

    def row(members: tuple[str, ...]) -> list[str]:
        rival, figures = paper.ORACLES[members]
        cells = [", ".join(members), rival]
        for panel in panels:
            gold, against, *outputs = panel.texts(rival, *members)
            cells.append(beside(percent(oracle(gold, outputs).f1), figures[panel.name]))
            cells.append(percent(score(gold, against, level="token").overall.f1))
        return cells

    headings = (heading for panel in panels for heading in (panel.name, "against"))
    print_table(["oracle of", "against", *headings], map(row, paper.ORACLES))


def samples(panels: list[Panel]) -> None:
    """Section 4.4: how often the masked transformer is right, where context-bi is or is not."""
    rows = []
    for panel in panels:
        outputs = panel.texts("context-bi", MASKED)
        theirs = paper.SAMPLES.get(panel.name, (None, None))
        cells = map(beside, map(percent, crossed(*outputs)), theirs)
        rows.append([panel.name, *cells, *map(percent, crossed(*outputs, size=None))])
    print_table(["text", "200 right", "200 wrong", "all right", "all wrong"], rows)


def attention(panels: list[Panel]) -> None:
    """Section 4.4: the transformer's attention in its last layer, on evenly spaced sentences."""
    panel = panels[0]
    step = max(1, sizes_of(panel.test)["sentences"] // ATTENTION_SENTENCES)
    gold, tagged = (thinned(text, step) for text in panel.texts("transformer"))
    means = mean_gauges(load_tagger(panel.model("transformer")), gold, tagged)
    rows = (
        [name, *(f"{each[group]:.3f}" for group in paper.GATES)] for name, each in means.items()
    )
    print_table(["attention on", *paper.GATES], rows)


def confusion(panels: list[Panel]) -> None:
    """Table 9: the transformer's tokens, by gold type (rows) and predicted type."""
    rows = []
    for panel in panels:
        counts = token_confusion(*panel.texts("transformer"))
        for gold, theirs in zip(paper.TYPES, paper.CONFUSION[panel.name], strict=True):
            ours = (str(counts[gold, given]) for given in paper.TYPES)
            rows.append([f"{panel.name} {gold}", *map(beside, ours, theirs)])
    print_table(["gold", *paper.TYPES], rows)


def main() -> None:
    tables = systems, precision, gates, patterns, oracles, samples, attention, confusion
    named = {table.__name__: table for table in tables}
    parser = arguments(__doc__)
    parser.add_argument("work", type=Path, help="a folder for the models and their output")
    parser.add_argument("--vectors", default="spacy:en_core_web_lg")
    parser.add_argument("--encoder")
    parser.add_argument("--preset", choices=list(Preset), default=Preset.BEST)
    parser.add_argument("--tuning-epochs", type=int, help="of the transformers")
    parser.add_argument("--masked-step", type=int, default=1, help="mask every Nth sentence")
    parser.add_argument("--muc", nargs=2, type=Path, metavar=("TRAIN", "TEST"), help="MUC-6 SGML")
    parser.add_argument("--only", choices=named, action="append", help="default: every table")
    options = parser.parse_args()
    gc.set_threshold(1_000_000)
    train, dev, test = (read(options.data / name) for name in ENGLISH)
    conll = Panel("CoNLL", train, dev, test, options.work / "CoNLL", options)
    wikigold = read(options.data / "wikigold/wikigold.conll.txt")
    panels = [conll, replace(conll, name="WikiGold", test=wikigold)]
    if options.muc:
        train, test = (read(path, map=MUC_TYPES) for path in options.muc)
        folder = options.work / "MUC-6"
        panels.append(replace(conll, name="MUC-6", train=train, dev=None, test=test, folder=folder))
    for name in options.only or named:
        print(f"{name}: {named[name].__doc__}\n")
        named[name](panels)


if __name__ == "__main__":
    main()
