"""Fit the built-in repairer's weights, and write them into the package.

It reads no test split and no output of dslim/bert-base-NER. The work folder must hold the
transformer and the bilstm-crf that word_context.py trains.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
from scipy.sparse import block_diag, csr_array, vstack

from common import CHINESE, conll_pair, conll_systems, print_table
from nermend.core import Candidate, Sentence, Span, sentences_of, silent
from nermend.core.display import percent, points
from nermend.core.text import regrouped
from nermend.learning.features import Vocabulary
from nermend.learning.maxent import fit_ranker
from nermend.repair.builtin import STAGES, Weights
from nermend.repair.cascade import NEVER, features_of, samples
from nermend.repair.changes import find_changes, with_changes
from nermend.repair.knowledge import NO_KNOWLEDGE
from nermend.repair.places import places_of
from nermend.repair.state import State, opening
from nermend.scoring import Pair, score
from outputs import DEV, TRAIN, Bench, run_bench

FITTED = "bender", "carrerasa", "chieu", "florian", "mccallum", "zhang"
"""The other CoNLL systems are left out, to measure on."""
IEER_TYPES = {"PERSON": "PER", "ORGANIZATION": "ORG", "LOCATION": "LOC"} | dict.fromkeys(
    ("MISC", "DATE", "TIME", "DURATION", "MONEY", "PERCENT", "CARDINAL", "MEASURE"), "O"
)
HMM_CORPORA = {
    TRAIN: DEV,
    "wnut17/wnut17train.conll": "wnut17/emerging.dev.conll",
    "resume/train.char.bmes": "resume/dev.char.bmes",
    "weibo/weiboNER_2nd_conll.train": "weibo/weiboNER_2nd_conll.dev",
}
TYPE = "§"
"""Put before every type, so that the properties which name one can be told."""
NEUTRAL = re.compile(
    rf"""(?!.*({TYPE}|known))
    (last\ verdict | Probability | name$ | settled | Head
    | (how|same-type|case|length|left|right|rank|listed|margin|voting|lead|near)\b
    | (sentence|document|cluster|window)
      \ (?!context|same$|cut$|new$|joined$|stretched$|shifted$))""",
    re.VERBOSE,
)
VARIANCE = 0.05
CAUTIONS = 0.5, 0.6, 0.7, 0.8, 0.9
MOST_LOST = 0.0003


def marked(pair: Pair, list_size: int) -> Pair:
    def spans(old: Sequence[Span]) -> tuple[Span, ...]:
        return tuple(Span(span.start, span.end, TYPE + span.label) for span in old)

    def sentence(old: Sentence) -> Sentence:
        listed = (Candidate(spans(each.spans), each.score) for each in old.candidates[:list_size])
        return Sentence(old.tokens, spans(old.spans), candidates=tuple(listed))

    gold, predicted = (
        regrouped(map(sentence, sentences_of(side)), side) for side in (pair.gold, pair.predicted)
    )
    return replace(pair, gold=gold, predicted=predicted)


def listed_pairs(bench: Bench) -> Iterator[tuple[str, Pair]]:
    for kind in ("transformer", "bilstm-crf"):
        yield f"{kind}, CoNLL", bench.listed(bench.work / "CoNLL" / kind, DEV)
        yield f"{kind}, IE-ER", bench.listed(bench.work / "CoNLL" / kind, "ieer", map=IEER_TYPES)
    for train, dev in HMM_CORPORA.items():
        yield f"hmm, {Path(dev).parent}", bench.listed(bench.hmm(train), dev)
    news = bench.listed(bench.hmm(CHINESE[0]), CHINESE[1])
    yield "hmm, pd1998", replace(news, gold=news.gold[:150], predicted=news.predicted[:150])


def opened(pair: Pair) -> State:
    knowledge = [NO_KNOWLEDGE] * len(pair.predicted)
    return opening(places_of(pair.predicted, knowledge, per_document=False, list_size=30), silent)


def fitted(pairs: dict[str, Pair], margin: int) -> Weights:
    states, history = [opened(pair) for pair in pairs.values()], {}
    truths = [list(sentences_of(pair.gold)) for pair in pairs.values()]
    result = Weights(0.0, {}, {})
    for stage in STAGES:
        vocabulary, before = Vocabulary(), states[0].features.shape[1]
        matrices = [features_of(state, stage, vocabulary, grow=True) for state in states]
        # A property must be common in three of the texts, or it says something of one of them.
        common = Counter(c for m in matrices for c in np.flatnonzero(np.bincount(m.indices) >= 5))
        names = vocabulary.names
        own = [n for n, name in enumerate(names) if NEUTRAL.match(name) and common[before + n] > 2]
        for matrix in matrices:
            matrix.resize((matrix.shape[0], before + len(names)))
        matrices = [m[:, [*range(before), *(before + n for n in own)]] for m in matrices]
        ordered = (samples(s, s.right(gold))[-1] for s, gold in zip(states, truths, strict=True))
        weights = fit_ranker(
            csr_array(vstack(matrices)),
            csr_array(block_diag(list(ordered))),
            np.concatenate([state.prior for state in states]),
            variance=VARIANCE,
        ).round(3)
        history[stage] = states = [
            state.rescored(matrix, state.prior + matrix @ weights).narrowed(NEVER)
            for state, matrix in zip(states, matrices, strict=True)
        ]
        result.properties[stage], result.weights[stage] = [names[n] for n in own], weights.tolist()

    gains = {}
    for at, (name, pair) in enumerate(pairs.items()):
        changes = find_changes({stage: each[at] for stage, each in history.items()}, 0.0)
        kept = ([c for c in changes if c.is_sure(caution)] for caution in (2, *CAUTIONS))
        f1s = [score(pair.gold, with_changes(pair.predicted, each)).overall.f1 for each in kept]
        gains[name] = [f1s[0], *(f1 - f1s[0] for f1 in f1s[1:])]
    rows = ([name, percent(f1), *map(points, rest)] for name, (f1, *rest) in gains.items())
    print_table(["output", "F1", *(f"gain at {caution}" for caution in CAUTIONS)], rows)
    # ``margin`` steps more cautious than the first that harms none of these texts.
    is_harmless = np.min(list(gains.values()), axis=0)[1:] >= -MOST_LOST
    result.caution = next((c for c, ok in zip(CAUTIONS[margin:], is_harmless) if ok), CAUTIONS[-1])  # noqa: B905
    return result


def weights(bench: Bench) -> None:
    """Gains on the text that is fitted on, by the least confidence of a change."""
    listed = dict(listed_pairs(bench))
    lists = {name: marked(pair, 30) for name, pair in listed.items()}
    lists |= {f"{n}, 5 candidates": marked(p, 5) for n, p in listed.items() if "transformer" in n}
    plain = {name: marked(pair, 0) for name, pair in listed.items()}
    for system in conll_systems(bench.data):
        if system.name in FITTED:
            plain[system.name] = marked(conll_pair(bench.data, system, "eng.testa"), 0)
    text = msgspec.json.encode({"lists": fitted(lists, 0), "plain": fitted(plain, 1)})
    Path(str(files("nermend.repair") / "builtin.json")).write_bytes(text + b"\n")


if __name__ == "__main__":
    run_bench(__doc__, weights)
