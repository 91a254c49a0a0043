"""The audit: its weights, from errors planted in eng.testa, and its hits among CoNLL++'s."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression

from common import CHINESE, conll_pair, conll_systems, print_table
from nermend.audit import Suspect, audit, audit_files
from nermend.audit.suspects import Evidence
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.overlaps import chains
from nermend.core.text import labels_of, regrouped
from nermend.formats import read
from outputs import BERT, DEV, Bench, run_bench

RATE, RECURRING = 0.015, 0.1
TOPS = 25, 50, 100, 200


def slipped(sentence: Sentence, span: Span, how: str, label: str) -> Sentence:
    rest, (start, end) = set(sentence.spans) - {span}, (span.start, span.end)
    is_free = end < len(sentence.tokens) and not sentence.cover()[end]
    new = {
        "retyped": [replace(span, label=label)],
        "dropped": [],
        "resized": [
            replace(span, start=start + 1) if end - start > 1 else replace(span, end=end + is_free)
        ],
    }[how]
    return replace(sentence, spans=tuple(sorted({*rest, *new})))


def planted(gold: Sequence[Document], rng: Random) -> list[Document]:
    """Slips of type and boundary, and missed and false names. Some recur through the document."""
    labels, documents = sorted(labels_of(gold)), []
    for document in gold:
        sentences = list(document.sentences)
        for at, original in enumerate(document.sentences):
            for span in original.spans:
                if rng.random() >= RATE:
                    continue
                how = rng.choice(["retyped", "retyped", "resized", "dropped"])
                label, recurs = (
                    rng.choice([x for x in labels if x != span.label]),
                    rng.random() < RECURRING,
                )
                for other in range(len(sentences)) if recurs else [at]:
                    for each in sentences[other].spans:
                        is_same = sentences[other].words(each) == original.words(span)
                        if is_same and (recurs or each == span):
                            sentences[other] = slipped(sentences[other], each, how, label)
            for place, word in enumerate(original.tokens):
                is_plain = place and word.istitle() and not sentences[at].cover()[place]
                if is_plain and rng.random() < RATE / 2:
                    false = Span(place, place + 1, rng.choice(labels))
                    sentences[at] = sentences[at].with_names([*sentences[at].spans, false])
        documents.append(Document(tuple(sentences)))
    return documents


def hits(
    suspects: Sequence[Suspect], gold: Sequence[Document], right: Sequence[Document]
) -> list[bool]:
    """Whether each touches a correction that no earlier one did."""
    pairs = zip(sentences_of(gold), sentences_of(right), strict=True)
    left = [list(chains({*a.spans} ^ {*b.spans}, lambda span: span)) for a, b in pairs]
    found = []
    for each in suspects:
        touched = (
            c for c in left[each.index] if any(s.start < each.end and each.start < s.end for s in c)
        )
        if correction := next(touched, None):
            left[each.index].remove(correction)
        found.append(correction is not None)
    return found


def _names_alone(documents: Sequence[Document]) -> Sequence[Document]:
    return regrouped((replace(s, candidates=()) for s in sentences_of(documents)), documents)


def tune(bench: Bench) -> None:
    """A logistic model of whether a suspect is a planted error, given 12 taggers."""
    data = bench.data
    pairs = [conll_pair(data, system, "eng.testa") for system in conll_systems(data)]
    pairs.append(bench.listed(BERT, DEV))
    noisy = planted(pairs[0].gold, Random(0))
    suspects = audit(noisy, [_names_alone(pair.predicted) for pair in pairs]).suspects
    found, evidence = hits(suspects, noisy, pairs[0].gold), [each.evidence for each in suspects]
    model = LogisticRegression().fit(evidence, found)
    weights = *model.coef_[0], model.intercept_[0]
    print_table([*Evidence._fields, "bias"], [[f"{weight:.2f}" for weight in weights]])
    _print_hits([found[at] for at in np.argsort(-model.decision_function(evidence))])


def chinese(bench: Bench) -> None:
    """Errors planted in pd1998 test, given one HMM. Nothing is tuned on Chinese."""
    pair = bench.listed(bench.hmm(CHINESE[0]), CHINESE[2])
    noisy = planted(pair.gold, Random(0))
    _print_hits(hits(audit(noisy, [pair.predicted]).suspects, noisy, pair.gold))


def _print_hits(found: Sequence[bool]) -> None:
    headings = [*(f"hits in {top}" for top in TOPS), "suspects"]
    print_table(headings, [[*(sum(found[:top]) for top in TOPS), len(found)]])


def corrections(bench: Bench) -> None:
    """eng.testb with 13 taggers' output, against the names that CoNLL++ corrected."""
    data = bench.data
    gold, neural = data / "conll2003/eng.testb", data / "system_outputs/conll2003_neural"
    outputs = [*(system / gold.name for system in conll_systems(data)), *sorted(neural.iterdir())]
    found = hits(
        audit_files(gold, outputs).suspects, read(gold), read(data / "conllpp/conllpp_test.txt")
    )
    _print_hits(found)


if __name__ == "__main__":
    run_bench(__doc__, tune, chinese, corrections)
