"""Fit the built-in weights across many taggers and domains, and write them into the package.

An episode fits the sources of evidence on some labelled sentences, or on none, and describes other
text with them. It reads the tune tasks and development sets, and no other test split.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
from scipy.sparse import csr_array

from common import CHINESE, conll_pair, conll_systems
from nermend.core import Candidate, Document, Sentence, sentences_of
from nermend.core.documents import labels_of, longest_list, probabilities, regroup
from nermend.extraction.coreference import Rule
from nermend.extraction.extractors import NO_ANNOTATIONS
from nermend.formats import read
from nermend.languages import Language, language_of, word_classes
from nermend.languages.roles import Role
from nermend.languages.shapes import shape
from nermend.learning.features import (
    FeatureKind,
    Features,
    Templates,
    Weights,
    hash_text,
    hash_word,
)
from nermend.learning.maxent import SpanLattice, minimise, squares_of
from nermend.repair.cascade import (
    NO_LABELS,
    open_table,
    setting_of,
    stage_features,
    unlabelled_cascade,
)
from nermend.repair.context import EDITS, TAGGER, Context, TaggerOutput
from nermend.repair.fitting import cut_into_folds
from nermend.repair.folds import Fold, units_of
from nermend.repair.training import FoldExample, RankingProblem, ResourceLearner, build_example
from nermend.scoring import Counts, Pair
from outputs import BERT, DEV, TRAIN, Bench, run_bench
from tasks import TUNE, task_pair

FITTED = "bender", "carrerasa", "chieu", "florian", "mccallum", "zhang"
"""The other CoNLL systems are left out, to measure on."""
IEER_TYPES = {"PERSON": "PER", "ORGANIZATION": "ORG", "LOCATION": "LOC"} | dict.fromkeys(
    ("MISC", "DATE", "TIME", "DURATION", "MONEY", "PERCENT", "CARDINAL", "MEASURE"), "O"
)
WNUT_DEV = "wnut17/emerging.dev.conll"
HMM_CORPORA = {
    TRAIN: DEV,
    "wnut17/wnut17train.conll": WNUT_DEV,
    "resume/train.char.bmes": "resume/dev.char.bmes",
    "weibo/weiboNER_2nd_conll.train": "weibo/weiboNER_2nd_conll.dev",
    CHINESE[0]: CHINESE[1],
}
TYPE = ".§"
"""Put after every type, so that no feature which names one can be spelt."""
FIELDS = (
    *map(str, (*range(64), True, False)),
    *(
        *EDITS,
        *Rule,
        *Role,
        "rival",
        "same",
        "known",
        "unknown",
        "slot",
        "any",
        "written",
        "caseless",
    ),
    *("none", "upper", "title", "mixed", "unspaced", "sentence", "document", "cluster", "window"),
    *(
        name + plus
        for x in Language
        for name in {*chain(*word_classes(x).values())}
        for plus in ("", "+")
    ),
)
"""The only words, besides shapes, that the fields of a built-in feature may hold."""
VARIANCES = np.array([0.05, 0.01, 0.004, 0.004])
"""For each part of the setting."""
MOST_TOKENS, MOST_SETS = 30_000, 1200
LEAST_ROWS, LEAST_TEXTS = 5, 3
"""A feature must be common in several texts, or it says something of one of them."""

Documents = Sequence[Document]


@dataclass
class Episode:
    text: str
    setting: np.ndarray
    example: FoldExample


def marked(pair: Pair, way: str = "lists") -> Pair:
    """With N-best ``lists``, with ``scores`` from them, or ``plain``."""

    def spans(old, chances={}):  # noqa: B006
        return tuple(replace(x, label=x.label + TYPE, score=chances.get(x)) for x in old)

    def sentence(old: Sentence) -> Sentence:
        listed = [Candidate(spans(x), score) for x, score in old.candidates if way == "lists"]
        chances = probabilities(old) if way == "scores" else {}
        return Sentence(old.tokens, spans(old.spans, chances), candidates=tuple(listed))

    gold, predicted = (
        regroup(map(sentence, sentences_of(x)), x) for x in (pair.gold, pair.predicted)
    )
    return replace(pair, gold=gold, predicted=predicted)


def split(pair: Pair, size: int, seed: int) -> tuple[Pair, Pair]:
    """Some random documents that have ``size`` sentences, and others."""
    order, taken, count = list(range(len(pair.gold))), 0, 0
    random.Random(seed).shuffle(order)
    while count < size:
        count, taken = count + len(pair.gold[order[taken]].sentences), taken + 1
    sizes = np.cumsum([sum(len(s.tokens) for s in pair.gold[n].sentences) for n in order[taken:]])
    return pair.select(sorted(order[:taken])), pair.select(
        sorted(order[taken:][: sizes.searchsorted(MOST_TOKENS) + 1])
    )


def episode(
    text: str, labelled: Pair | None, new: Pair, train: Documents = (), *, alone: bool = False
) -> Episode:
    labels = sorted(labels_of([*labelled.gold, *train]) if labelled and labelled.gold else ())
    size = 30 * (longest_list(new.predicted) > 1)
    if not labels:
        cascade = unlabelled_cascade()
        output = TaggerOutput(
            new.predicted, cascade.resources.lists, per_document=alone, list_size=size
        )
        context = Context(output, cascade.resources)
        fold = Fold(
            output, new.gold, [*context.labels, *sorted(labels_of(new.gold) - {*context.labels})]
        )
        return Episode(
            text,
            NO_LABELS,
            FoldExample(fold, cascade.sources, open_table(context, cascade.sources)),
        )
    gold, language = units_of(labelled.gold), language_of(new.gold)
    tagged = regroup(sentences_of(labelled.predicted), gold)
    training = cut_into_folds(gold, tagged, train, labels, language, False)
    learner = ResourceLearner(training, train, language, NO_ANNOTATIONS, 0)
    resources, _ = learner.fit(training)
    right = given = 0
    for truth, guess in training.pairs():
        spans = [
            replace(x, label=y) for x in guess.spans if (y := resources.types[TAGGER][x.label])
        ]
        right, given = right + len({*spans} & {*truth.spans}), given + len(spans)
    counts = Counts(sum(len(s.spans) for s in sentences_of(gold)), given, right)
    output = TaggerOutput(new.predicted, resources.lists, per_document=alone, list_size=size)
    fold = Fold(output, new.gold, [*labels, *sorted(labels_of(new.gold) - {*labels})])
    return Episode(text, setting_of(counts), build_example(fold, learner, training))


def episodes(bench: Bench) -> Iterator[Episode]:
    for task in TUNE:
        test = marked(split(task_pair(bench, task, "test"), 0, 0)[1])
        for size in (50, 100, 300, 1000):
            if pair := task_pair(bench, task, size):
                yield episode(task, marked(pair), test, alone=size == 50)
        if labels_of(test.predicted) & labels_of(test.gold) and task != "bert-ewt":
            yield episode(task, None, test)

    bert, wide = bench.listed(BERT, DEV), bench.listed(BERT, "ieer", map=IEER_TYPES)
    tweets, web = bench.listed(BERT, WNUT_DEV, typed=False), task_pair(bench, "bert-ewt", "test")
    plans = [
        *((DEV, bert, way, (0, 0, 50, 100, 300)) for way in ("lists", "plain")),
        (DEV, bert, "scores", (0, 100, 1000)),
        *(("ieer", wide, way, (0, 100, 300)) for way in ("lists", "plain", "scores")),
        *((WNUT_DEV, tweets, way, (100, 300)) for way in ("lists", "scores")),
        ("bert-ewt", web, "scores", (100, 300)),
    ]
    systems = [
        conll_pair(bench.data, x, "eng.testa")
        for x in conll_systems(bench.data)
        if x.name in FITTED
    ]
    plans += [
        (DEV, pair, "plain", (0, size))
        for pair, size in zip(systems, (50, 100, 300, 100, 1000, 300), strict=True)
    ]
    for train, dev in HMM_CORPORA.items():
        pair = bench.listed(bench.hmm(train), dev)
        plans += (
            (dev, pair, "lists", (0, 100)),
            (dev, pair, "plain", (0, 200)),
            (dev, pair, "scores", (0,)),
        )
    seed = 0
    for text, pair, way, sizes in plans:
        for size in sizes:
            seed += 1
            yield episode(text, *split(marked(pair, way), size, seed), alone=seed % 4 == 0)
    train = read(bench.data / TRAIN)
    train = marked(replace(bert, gold=train, predicted=train)).gold
    for seed, pair in enumerate((bert, systems[0], systems[3])):
        yield episode(DEV, *split(marked(pair), 1500, seed), train)


def spell(features: Features, words: dict[int, str]) -> dict[int, str]:
    """The names of the features that hold only these words."""
    names = {}
    for keys, _, _, kinds, _, origin in features.blocks:
        if not isinstance(origin[0], Templates):
            names |= {hash_text(name): name for name in set(origin) if TYPE not in name}
            continue
        templates, columns = origin
        for text, row, kind in zip(templates.texts, keys, kinds, strict=True):
            used = {name: at for at, name in enumerate(templates.fields) if f"{{{name}}}" in text}
            for key, first in (
                zip(*np.unique(row, True), strict=True) if kind != FeatureKind.WORDS else ()
            ):
                fields = {name: words.get(int(columns[at, first])) for name, at in used.items()}
                if None not in fields.values():
                    names[int(key)] = text.format(**fields)
    return names


def fit_head(problem: RankingProblem, settings: np.ndarray) -> np.ndarray:
    """(features, the parts of a setting). ``settings`` has each row's."""
    features, lattice = problem.matrix.values, SpanLattice(problem.starts, problem.ends)
    transposed, settings = csr_array(features.T), settings.astype(np.float32)

    def loss(weights):
        parts = features @ weights.reshape(-1, len(VARIANCES)).astype(np.float32)
        scores = problem.base + (parts * settings).sum(axis=1)
        chances, totals = lattice.marginals(scores)
        gradient = transposed @ ((chances - problem.right)[:, None].astype(np.float32) * settings)
        return totals.sum() - scores[problem.right].sum(), gradient.ravel()

    squares = np.outer(squares_of(features), (settings**2).mean(axis=0)).ravel()
    found = minimise(loss, squares, np.tile(VARIANCES, features.shape[1]), tolerance=3e-5)
    return found.reshape(-1, len(VARIANCES)).round(3)


def weights(bench: Bench) -> None:
    """Three heads, each with all its features and with only the delexicalised ones."""
    every, rng = list(episodes(bench)), np.random.default_rng(0)
    examples = [each.example for each in every]
    shapes = {shape(word) for each in examples for word in set(each.fold.output.text.tokens)}
    words = {hash_word(x): x for x in (*FIELDS, *shapes, *(form + "*" for form in shapes))}
    names, tables = {}, {}
    for stage in ("structure", "coreference"):
        matrices, texts = [], {}
        for each in every:
            features = stage_features(each.example.table, stage, each.example.sources)
            # How far to trust the last verdict is left to each fit, whose verdicts are its own.
            features.blocks = [block for block in features.blocks if block.part]
            names |= (spelt := spell(features, words))
            matrix = features.matrix()
            matrix = matrix.keep(np.isin(matrix.keys, np.array(list(spelt), np.uint64)))
            matrices.append(
                matrix := each.example.matrix.beside(matrix) if each.example.matrix else matrix
            )
            texts.setdefault(each.text, set()).update(
                matrix.keys[matrix.counts() >= LEAST_ROWS].tolist()
            )
        common = [
            key for key, count in Counter(chain(*texts.values())).items() if count >= LEAST_TEXTS
        ]
        problem = RankingProblem.of(examples, matrices, afresh=True)
        problem = replace(
            problem,
            matrix=problem.matrix.keep(np.isin(problem.matrix.keys, np.array(common, np.uint64))),
        )

        # No episode may outweigh the others.
        opened = [each.table.opened for each in examples]
        draws = (
            rng.random(len(x.table))[rows.sets] * len(set(rows.sets))
            for x, rows in zip(examples, opened, strict=True)
        )
        is_drawn = np.concatenate(list(draws)) < MOST_SETS
        settings = np.array([each.setting for each in every]).repeat(list(map(len, opened)), 0)
        heads = {stage: (problem, is_drawn)}
        if stage == "structure":
            rows, right = map(
                np.concatenate, zip(*(each.unmatched() for each in examples), strict=True)
            )
            heads["partial"] = replace(problem, right=right, base=problem.base * 0), rows
        for head, (whole, rows) in heads.items():
            kept = rows & (settings[:, 1] > 0)
            for is_plain, part, at in (
                (False, whole, kept),
                (True, whole.only(FeatureKind.DELEXICALISED), rows),
            ):
                found = fit_head(part.take(at), settings[at])
                tables[head, is_plain] = part.matrix.keys, found
                print(f"{head}: {at.sum():,} rows, {len(found):,} features", flush=True)
        for each, matrix in zip(every, matrices, strict=True):
            keys, found = tables[stage, not each.setting[1]]
            scores = matrix.scores(Weights.of([(keys, 0, found @ each.setting)], 1))[:, 0]
            each.example.advance(matrix, each.example.first[each.example.table.open] + scores)

    ordered = (
        tables[head, is_plain]
        for head in ("partial", "structure", "coreference")
        for is_plain in (False, True)
    )
    spelt = [
        dict(sorted(zip(map(names.get, keys.tolist()), found.tolist(), strict=True)))
        for keys, found in ordered
    ]
    Path(str(files("nermend.repair") / "builtin.json")).write_bytes(
        msgspec.json.encode(spelt) + b"\n"
    )


if __name__ == "__main__":
    run_bench(__doc__, weights)
