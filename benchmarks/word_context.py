"""Agarwal et al.'s tables, rebuilt beside their figures.

Each system and its output are kept in the work folder, so that a run can be stopped and resumed.
Use a new folder for other options.

`--preset paper` uses their settings, and `--muc TRAIN TEST` adds MUC-6 for those who own it;
neither is reported.

Scores are F1 by token, with the paper's in brackets. Systems are trained on `eng.train` with seed
0, at defaults chosen on `eng.testa`, and scored on `eng.testb` and WikiGold. The vectors are those
of spaCy's `en_core_web_lg`, where the paper has GloVe. Both transformers are `bert-base-cased`,
fine-tuned for one epoch on all of `eng.train`, where the paper has BERT large. Every figure that
involves `masked` is on each tenth sentence, so it is good to about three points. Seconds are CPU
time to train, on one AMD EPYC core.

| system | CoNLL | WikiGold | CoNLL by name | seconds |
|---|---|---|---|---|
| lookup | 67.69 (67.7) | 39.83 (39.8) | 56.82 | 0 |
| logreg | 77.08 (77.2) | 53.42 (53.4) | 65.81 | 45 |
| crf-fixed | 83.96 (65.6) | 60.41 (44.2) | 80.69 | 46 |
| crf-tuned | 83.50 (79.0) | 61.06 (53.1) | 81.14 | 100 |
| context-fw | 55.20 (50.8) | 34.32 (28.4) | 33.52 | 158 |
| context-bw | 63.08 (56.6) | 36.49 (29.6) | 46.48 | 170 |
| context-bi | 71.12 (59.8) | 47.50 (30.2) | 59.78 | 238 |
| bilstm-crf | 90.00 (91.0) | 68.68 (63.6) | 88.63 | 259 |
| gated | 89.53 | 68.95 | 88.17 | 237 |
| transformer | 92.41 (92.5) | 80.24 (75.2) | 91.17 | 2892 |
| transformer-word | 76.43 (80.3) | 56.72 (58.0) | 66.30 | 1335 |
| masked | 64.77 (51.6) | 61.85 (52.2) | 41.67 |  |

Tables 6 and 7: an oracle takes, token by token, any member that is right.

| oracle of | against | CoNLL | against | WikiGold | against |
|---|---|---|---|---|---|
| context-fw, context-bw | context-bi | 78.87 (75.3) | 71.12 | 56.34 (49.3) | 47.50 |
| context-fw, context-bw, crf-tuned | bilstm-crf | 94.38 (92.2) | 90.00 | 78.86 (72.4) | 68.68 |
| those three, bilstm-crf | bilstm-crf | 94.94 (95.1) | 90.00 | 78.91 (76.8) | 68.68 |
| transformer-word, masked | transformer | 88.07 (92.5) | 91.13 | 82.26 (86.8) | 77.76 |
| those two, transformer | transformer | 95.08 (96.5) | 91.13 | 86.81 (90.1) | 77.76 |
| context-bi, masked | context-bi | 81.96 (83.7) | 67.25 | 76.07 (79.0) | 49.02 |

Table 2, and the last layer's attention, on `eng.testb`. The command prints two more ways to combine
attention.

| tokens | context gate | word gate |
|---|---|---|
| name, right | 0.996 (0.906) | 0.269 (0.831) |
| name, wrong | 0.960 (0.906) | 0.277 (0.651) |
| no name, right | 0.156 (0.613) | 0.612 (0.897) |
| no name, wrong | 0.942 (0.9) | 0.212 (0.613) |

| attention on | name, right | name, wrong | no name, right | no name, wrong |
|---|---|---|---|---|
| word, max of pieces, max of heads | 0.825 | 0.938 | 0.328 | 0.936 |
| context, max of pieces, max of heads | 0.380 | 0.332 | 0.411 | 0.340 |
| word, mean of pieces, mean of heads | 0.190 | 0.192 | 0.081 | 0.179 |
| context, mean of pieces, mean of heads | 0.013 | 0.011 | 0.027 | 0.012 |

Table 3: the percentage of persons after an honorific, of organisations in sports scores, and of
name tokens seen in training.
The command also prints the first three contexts that `explain` finds by itself, which are scores,
datelines and rankings.

| text | honorifics | sports | seen |
|---|---|---|---|
| CoNLL train | 2.45 (2.74) | 25.03 (25.89) |  |
| CoNLL dev | 2.12 (2.19) | 21.40 (22.13) |  |
| CoNLL | 2.60 (2.59) | 30.58 (32.37) | 64.61 (64.6) |
| WikiGold | 4.28 (4.65) | 0.00 (0.0) | 41.33 (41.55) |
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
