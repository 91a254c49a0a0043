"""Agarwal et al.'s tables, rebuilt beside their figures.

Each system's output is kept in the work folder, so that a run can be stopped and resumed.
"""

import gc
import json
import sys
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from nermend.formats.rewrite import as_columns

import paper_figures as paper
from common import ENGLISH, arguments, print_table
from nermend.core import Document, sentences_of
from nermend.core.display import percent
from nermend.core.text import regrouped, sizes_of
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
from nermend.taggers.system import Recipe
from nermend.taggers.systems import holds_system, save_system, train_system

MASKED = "masked"
VECTOR_SYSTEMS = (
    *("logreg", "crf-fixed", "crf-tuned", "context-fw", "context-bw", "context-bi"),
    *("bilstm-crf", "gated"),
)
SYSTEMS = "lookup", *VECTOR_SYSTEMS, "transformer", "transformer-word", MASKED
MUC_TYPES = {"PERSON": "PER", "ORGANIZATION": "ORG", "LOCATION": "LOC"}
ATTENTION_SENTENCES = 500

Text = tuple[Document, ...]


@dataclass(frozen=True, eq=False)
class Panel:
    """A test set, and the systems that are trained for it."""

    name: str
    train: Text
    dev: Text | None
    test: Text
    folder: Path
    vectors: str
    encoder: str | None

    def model(self, kind: str, preset: str = "best") -> Path:
        folder = self.folder / _stem(kind, preset)
        if not holds_system(folder):
            print(f"Training {folder}", file=sys.stderr)
            vectors = self.vectors if kind in VECTOR_SYSTEMS else None
            encoder = self.encoder if kind.startswith("transformer") else None
            recipe, start = Recipe(vectors=vectors, encoder=encoder, preset=preset), time.time()
            save_system(train_system(kind, self.train, dev=self.dev, recipe=recipe), folder)
            Path(f"{folder}.seconds").write_text(json.dumps(time.time() - start))
        return folder

    def seconds(self, kind: str) -> str:
        return (
            ""
            if kind == MASKED
            else f"{float(Path(f'{self.model(kind)}.seconds').read_text()):.0f}"
        )

    @cache  # noqa: B019 (panels last as long as the run)
    def output(self, kind: str, preset: str = "best") -> Text:
        file = self.folder / f"{_stem(kind, preset)}.{self.name}.conll"
        if not file.exists():
            name = (
                f"masked:{self.model('transformer')}"
                if kind == MASKED
                else self.model(kind, preset)
            )
            print(f"Tagging {file}", file=sys.stderr)
            file.write_text(as_columns(load_tagger(name).tag(self.test)), "utf-8")
        return regrouped(sentences_of(read(file)), self.test)

    def f1(self, kind: str, preset: str = "best", *, typed: bool = True) -> str:
        tagged = self.output(kind, preset)
        return percent(score(self.test, tagged, level="token", typed=typed).overall.f1)


def _stem(kind: str, preset: str) -> str:
    return kind if preset == "best" else f"{kind}-{preset}"


def beside(ours: str, theirs: object) -> str:
    return ours if theirs is None else f"{ours} ({theirs})"


def systems(panels: list[Panel]) -> None:
    """Table 1: token F1 at our defaults, with --preset paper, and (in brackets) in the paper."""
    first = panels[0]

    def row(kind: str) -> list[str]:
        cells = [kind]
        for panel in panels:
            cells.append(beside(panel.f1(kind), paper.TYPED.get(kind, {}).get(panel.name)))
            cells.append(panel.f1(kind, "paper") if kind in VECTOR_SYSTEMS else "")
        names = score(first.test, first.output(kind)).overall
        return [*cells, percent(names.f1), first.seconds(kind)]

    headings = (heading for panel in panels for heading in (panel.name, "preset"))
    print_table(["system", *headings, f"{first.name} by name", "seconds"], map(row, SYSTEMS))


def precision(panels: list[Panel]) -> None:
    """Table 1's precision / recall, and Table 8's untyped F1."""

    def row(kind: str) -> list[str]:
        cells = [kind]
        for panel in panels:
            counts = score(panel.test, panel.output(kind), level="token").overall
            ours = f"{100 * counts.precision:.1f} / {100 * counts.recall:.1f}"
            cells.append(beside(ours, paper.RATIOS.get(kind, {}).get(panel.name)))
            cells.append(
                beside(panel.f1(kind, typed=False), paper.UNTYPED.get(kind, {}).get(panel.name))
            )
        return cells

    headings = (heading for panel in panels for heading in (f"{panel.name} P / R", "untyped F1"))
    print_table(["system", *headings], map(row, SYSTEMS))


def gates(panels: list[Panel]) -> None:
    """Table 2: mean gates, at our defaults and with --preset paper."""
    panel = panels[0]
    best, preset = (
        mean_gauges(
            load_tagger(panel.model("gated", each)), panel.test, panel.output("gated", each)
        )
        for each in ("best", "paper")
    )
    rows = (
        [group]
        + [
            cell
            for gate, theirs in zip(("context gate", "word gate"), figures, strict=True)
            for cell in (beside(f"{best[gate][group]:.3f}", theirs), f"{preset[gate][group]:.3f}")
        ]
        for group, figures in paper.GATES.items()
    )
    print_table(["tokens", "context gate", "preset", "word gate", "preset"], rows)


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
            combined = oracle(panel.test, [panel.output(kind) for kind in members])
            cells += [beside(percent(combined.f1), figures[panel.name]), panel.f1(rival)]
        return cells

    headings = (heading for panel in panels for heading in (panel.name, "against"))
    print_table(["oracle of", "against", *headings], map(row, paper.ORACLES))


def samples(panels: list[Panel]) -> None:
    """Section 4.4: how often the masked transformer is right, where context-bi is or is not."""
    rows = []
    for panel in panels:
        outputs = panel.test, panel.output("context-bi"), panel.output(MASKED)
        theirs = paper.SAMPLES.get(panel.name, (None, None))
        cells = map(beside, map(percent, crossed(*outputs)), theirs)
        rows.append([panel.name, *cells, *map(percent, crossed(*outputs, size=None))])
    print_table(["text", "200 right", "200 wrong", "all right", "all wrong"], rows)


def attention(panels: list[Panel]) -> None:
    """Section 4.4: the transformer's attention in its last layer, on evenly spaced sentences."""
    panel = panels[0]
    step = max(1, sizes_of(panel.test)["sentences"] // ATTENTION_SENTENCES)
    gold, tagged = (
        [Document(tuple(sentences_of(text))[::step])]
        for text in (panel.test, panel.output("transformer"))
    )
    means = mean_gauges(load_tagger(panel.model("transformer")), gold, tagged)
    rows = (
        [name, *(f"{each[group]:.3f}" for group in paper.GATES)] for name, each in means.items()
    )
    print_table(["attention on", *paper.GATES], rows)


def confusion(panels: list[Panel]) -> None:
    """Table 9: the transformer's tokens, by gold type (rows) and predicted type."""
    rows = []
    for panel in panels:
        counts = token_confusion(panel.test, panel.output("transformer"))
        for gold, theirs in zip(paper.TYPES, paper.CONFUSION[panel.name], strict=True):
            ours = (str(counts[gold, given]) for given in paper.TYPES)
            rows.append([f"{panel.name} {gold}", *map(beside, ours, theirs)])
    print_table(["gold", *paper.TYPES], rows)


def read_muc(path: Path) -> Text:
    """Its persons, organisations and places, under CoNLL's names. Dates and sums are left out."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    documents = [document for file in files for document in read(file)]
    sentences = (
        replace(
            s, spans=[replace(n, label=MUC_TYPES[n.label]) for n in s.spans if n.label in MUC_TYPES]
        )
        for s in sentences_of(documents)
    )
    return regrouped(sentences, documents)


def main() -> None:
    tables = systems, precision, gates, patterns, oracles, samples, attention, confusion
    named = {table.__name__: table for table in tables}
    parser = arguments(__doc__)
    parser.add_argument("work", type=Path, help="a folder for the models and their output")
    parser.add_argument("--vectors", default="spacy:en_core_web_lg")
    parser.add_argument("--encoder")
    parser.add_argument("--muc", nargs=2, type=Path, metavar=("TRAIN", "TEST"), help="MUC-6 SGML")
    parser.add_argument("--only", choices=named, action="append", help="default: every table")
    options = parser.parse_args()
    gc.set_threshold(1_000_000)
    train, dev, test = (read(options.data / name) for name in ENGLISH)
    conll = Panel(
        "CoNLL", train, dev, test, options.work / "CoNLL", options.vectors, options.encoder
    )
    wikigold = read(options.data / "wikigold/wikigold.conll.txt")
    panels = [conll, replace(conll, name="WikiGold", test=wikigold)]
    if options.muc:
        train, test = map(read_muc, options.muc)
        folder = options.work / "MUC-6"
        panels.append(replace(conll, name="MUC-6", train=train, dev=None, test=test, folder=folder))
    for name in options.only or named:
        print(f"{name}: {named[name].__doc__}\n")
        named[name](panels)


if __name__ == "__main__":
    main()
