"""The audit: its weights, from NoiseBench's real errors, and its hits on other errors.

A hit is a suspect of at most eight tokens that touches an error, and each error counts once.

`--only corrections` counts hits on what CoNLL++ corrected in `eng.testb`; its table is in
docs/results.md.
The older systems are the 11 of CoNLL-2003, ELMo and Flair, and BERT is `dslim/bert-base-NER` with
30 candidates. cleanlab 2.9 gets each token's probabilities from those candidates. Its
`find_label_issues` has its defaults, and the tokens that it flags in one entity are one suspect.

`--only tune` fits the 13 weights to NoiseBench's corrections of 400 documents of `eng.train`, in
the settings below and in parts of 20 documents. The kinds of evidence were chosen there and on the
planted errors, so those figures are optimistic. A string that is changed from LOC to ORG more than
once is left out, as a change of convention. RoBERTa and the HMM are trained on `eng.testa`, and the
encoder is `FacebookAI/roberta-base`. The first run takes about 20 minutes on one core.

| taggers | hits in 25 | in 50 | in 100 | in 200 | suspects |
|---|---|---|---|---|---|
| none | 21 | 35 | 57 | 80 | 1133 |
| HMM | 22 | 33 | 57 | 81 | 935 |
| RoBERTa | 23 | 41 | 68 | 107 | 535 |
| RoBERTa with scores | 23 | 41 | 68 | 113 | 483 |
| both and spaCy | 24 | 42 | 67 | 110 | 499 |
| none, with an encoder | 24 | 42 | 72 | 117 | 757 |
| HMM, with an encoder | 24 | 45 | 74 | 119 | 551 |
| RoBERTa, with an encoder | 24 | 43 | 75 | 123 | 480 |
| a stronger tagger: that setting's repaired output | 24 | 41 | 66 | 113 | 473 |

`--only slips` plants errors in development text, and counts the hits among as many suspects as
there are errors. The last three golds have 100 sentences, each planted twice. So few labels show
little without a good tagger.

| gold | tagger | errors | hits with it | hits alone |
|---|---|---|---|---|
| `eng.testa` | BERT | 129 | 99 | 87 |
| WNUT-17 | BERT | 74 | 26 | 25 |
| `resume`, Chinese | the HMM | 60 | 44 | 42 |
| `conner-genia` | ConNER | 31 | 20 | 7 |
| `gpt4-clinical` | GPT-4 | 14 | 2 | 1 |
| `spacy-cluener`, Chinese | spaCy | 29 | 5 | 7 |
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from types import SimpleNamespace
from unittest.mock import patch

import msgspec
import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from common import conll_systems, print_table
from nermend.audit import Suspect, find_suspects
from nermend.audit.suggestions import likeliest_spans, spans_within
from nermend.audit.suspects import SuspectFeatures, outputs_to_repair, weigh_suggestions
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.documents import group_overlaps, labels_of, regroup
from nermend.core.phrases import fold_case
from nermend.formats import read
from nermend.inputs.reading import read_inputs
from nermend.live import train_file
from nermend.repair import fit
from nermend.repair.evidence.encoder import EncoderEvidence
from nermend.scoring import read_pair
from nermend.taggers.systems import holds_system
from outputs import BERT, DEV, TEST, Bench, run_bench
from tunings import Replayed

Text = Sequence[Document]
Place = tuple[int, int, int]
"""A sentence, and a start and an end in it."""

ROBERTA, NOISY, CORRECTED = (
    "FacebookAI/roberta-base",
    "noisebench/expert.conll",
    "conllpp/conllpp_test.txt",
)
RECURRING, LONGEST_HIT, SLICE = 0.1, 8, 20
TOPS = 25, 50, 100, 200
_TUNE = EncoderEvidence.tune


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


def planted(gold: Sequence[Document], rate: float, rng: Random) -> list[Document]:
    """Slips of type and boundary, and missed and false names. Some recur through the document."""
    labels, documents = sorted(labels_of(gold)), []
    for document in gold:
        sentences = list(document.sentences)
        for at, original in enumerate(document.sentences):
            for span in original.spans:
                if rng.random() >= rate:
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
                if is_plain and rng.random() < rate / 2:
                    false = Span(place, place + 1, rng.choice(labels))
                    sentences[at] = sentences[at].with_names([*sentences[at].spans, false])
        documents.append(Document(tuple(sentences)))
    return documents


def differences(gold: Text, right: Text) -> list[list[list[Span]]]:
    """Each sentence's corrections, as the entities that they take out and put in."""
    pairs = zip(sentences_of(gold), sentences_of(right), strict=True)
    return [list(group_overlaps({*a.spans} ^ {*b.spans}, lambda span: span)) for a, b in pairs]


def place_of(suspect: Suspect) -> Place:
    return suspect.index, suspect.start, suspect.end


def touched(errors: Sequence[list[list[Span]]], place: Place) -> list[Span] | None:
    index, start, end = place
    return next((c for c in errors[index] if any(s.start < end and start < s.end for s in c)), None)


def hits(places: Sequence[Place], gold: Text, right: Text, tops: Sequence[int] = TOPS) -> list[int]:
    """How many of the first touch a correction that no earlier one did, and are not overlong."""
    left, found = differences(gold, right), []
    for index, start, end in places:
        correction = touched(left, (index, start, end)) if end - start <= LONGEST_HIT else None
        if correction:
            left[index].remove(correction)
        found.append(bool(correction))
    return [sum(found[:top]) for top in tops]


def cross_validated(
    bench: Bench, name: str, gold: Text, outputs: Sequence[Text], encoded: str = ""
):
    """What the audit reads of repair's fit, kept in the work folder. ``encoded`` names the text."""

    def tuned(source, training, *options) -> Replayed:
        scores = bench.work / f"encoder.{encoded}.npz"
        if not scores.exists():
            np.savez(scores, *_TUNE(source, training, *options).held_out.values())
        with np.load(scores) as kept:
            return Replayed(
                None, {x.output: kept[f"arr_{n}"] for n, x in enumerate(training.every)}
            )

    file = bench.work / f"audit.{name}.json"
    if not file.exists():
        with patch.object(EncoderEvidence, "tune", tuned):
            fitted = fit(
                gold, *outputs_to_repair(gold, outputs), encoder=ROBERTA if encoded else None
            )
        file.write_bytes(msgspec.json.encode([fitted.beliefs, fitted.encoder_beliefs]))
    beliefs, encoder = msgspec.json.decode(file.read_bytes(), type=list[dict[int, list[Span]]])
    return SimpleNamespace(beliefs=beliefs, encoder_beliefs=encoder, repaired=gold)


def ranked(
    bench: Bench, name: str, gold: Text, outputs: Sequence[Text], encoded: str = ""
) -> list[Place]:
    fitted = cross_validated(bench, name, gold, outputs, encoded)
    return list(map(place_of, find_suspects(gold, outputs, fitted)))


def _unscored(documents: Text) -> Text:
    bare = (
        Sentence(s.tokens, tuple(replace(x, score=None) for x in s.spans))
        for s in sentences_of(documents)
    )
    return regroup(bare, documents)


def noisy_settings(bench: Bench, gold: Text) -> dict[str, tuple[list[Text], str]]:
    """NoiseBench is text from eng.train, so its taggers learn from eng.testa.

    The stronger tagger is RoBERTa as repair and an encoder, out of fold, leave it.
    """
    tagged = []
    for name, kind, encoder in (("roberta", "transformer", ROBERTA), ("hmm", "hmm", None)):
        if not holds_system(folder := bench.work / f"{name}-testa"):
            train_file(kind, bench.data / DEV, folder, encoder=encoder)
        tagged.append(bench.listed(folder, NOISY).predicted)
    spacy = bench.listed("spacy:en_core_web_sm", NOISY, typed=False).predicted
    roberta, hmm = map(_unscored, tagged)
    best = cross_validated(
        bench, "noisebench.RoBERTa, with an encoder", gold, [roberta], "noisebench"
    )
    repaired = (
        each.with_names(likeliest_spans(best.beliefs.get(index, ())))
        for index, each in enumerate(sentences_of(gold))
    )
    return {
        "none": ([], ""),
        "HMM": ([hmm], ""),
        "RoBERTa": ([roberta], ""),
        "RoBERTa with scores": (tagged[:1], ""),
        "both and spaCy": ([*tagged, spacy], ""),
        "none, with an encoder": ([], "noisebench"),
        "HMM, with an encoder": ([hmm], "noisebench"),
        "RoBERTa, with an encoder": ([roberta], "noisebench"),
        "a stronger tagger": ([_unscored(regroup(repaired, gold))], ""),
    }


def conventions(gold: Text, right: Text) -> list[list[list[Span]]]:
    """A string that is changed from LOC to ORG more than once, such as a national team."""
    sentences, found = list(sentences_of(gold)), []
    for truth, clean in zip(sentences, sentences_of(right), strict=True):
        places = (x for x in truth.spans if x.label == "LOC")
        found.append([x for x in places if replace(x, label="ORG") in clean.spans])
    pairs = list(zip(sentences, found, strict=True))
    counts = Counter(fold_case(s.words(x)) for s, own in pairs for x in own)
    return [[[x] for x in own if counts[fold_case(s.words(x))] > 1] for s, own in pairs]


def tune(bench: Bench) -> None:
    """A logistic model of whether a suggestion touches one of NoiseBench's corrections."""
    gold, right = read(bench.data / NOISY), read(bench.data / "noisebench/clean.conll")
    errors, ignored = differences(gold, right), conventions(gold, right)
    settings, evidence, found, rows = noisy_settings(bench, gold), [], [], []
    cleaned, counts = list(sentences_of(right)), []

    def add(name: str, part: slice, outputs: Sequence[Text], encoded: str = "") -> None:
        first, outputs = len(list(sentences_of(gold[: part.start]))), [x[part] for x in outputs]
        fitted = cross_validated(bench, name, gold[part], outputs, encoded)
        for each in weigh_suggestions(gold[part], outputs, fitted):
            if not touched(ignored, place := (first + each.index, each.start, each.end)):
                evidence.append(each.evidence)
                found.append(bool(touched(errors, place)))
                is_right = spans_within(cleaned[place[0]].spans, *place[1:]) == each.suggested
                # One that touches a correction and differs from it counts half.
                counts.append(0.5 if found[-1] and not is_right else 1)

    for name, (outputs, encoded) in settings.items():
        add(key := f"noisebench.{name}", slice(0, None), outputs, encoded)
        places = [x for x in ranked(bench, key, gold, outputs, encoded) if not touched(ignored, x)]
        rows.append([name, *hits(places, gold, right), len(places)])
    for first in range(0, len(gold), SLICE):
        add(f"noisebench.{first}", slice(first, first + SLICE), settings["RoBERTa"][0])
    model = LogisticRegression(C=0.1, max_iter=1000).fit(evidence, found, counts)
    weights = *model.coef_[0], model.intercept_[0]
    print_table([*SuspectFeatures._fields, "bias"], [[f"{weight:.2f}" for weight in weights]])
    print_table(["taggers", *(f"in {top}" for top in TOPS), "suspects"], rows)


def slips(bench: Bench) -> None:
    """Errors planted in other text. Of as many suspects as there are errors, how many are hits."""

    def row(name: str, pair, rate: float, seeds: int = 1) -> list[object]:
        sums = np.zeros(3, int)
        for seed in range(seeds):
            noisy = planted(pair.gold, rate, Random(seed))
            sums[0] += (count := sum(map(len, differences(noisy, pair.gold))))
            for at, outputs in enumerate(([pair.predicted], []), start=1):
                places = ranked(bench, f"{name}.{seed}.{at}", noisy, outputs)
                sums[at] += hits(places, noisy, pair.gold, [count])[0]
        return [name, *sums]

    def rows() -> Iterator[list[object]]:
        yield row("eng.testa", bench.listed(BERT, DEV), 0.015)
        yield row("wnut17", bench.listed(BERT, "wnut17/emerging.dev.conll", typed=False), 0.05)
        hmm = bench.hmm("resume/train.char.bmes")
        yield row("resume", bench.listed(hmm, "resume/dev.char.bmes"), 0.03)
        for task in ("conner-genia", "gpt4-clinical", "spacy-cluener"):
            files = (bench.data / f"tasks/{task}/100-{side}.conll" for side in ("gold", "pred"))
            yield row(task, read_pair(*files, typed=False), 0.05, seeds=2)

    print_table(["gold", "errors", "with its tagger", "alone"], rows())


def cleanlab_places(gold: Text, listed: Text, prefixes: bool) -> list[Place]:
    """Its issues, worst first, given each token's probabilities in the N-best lists.

    The flagged tokens of one entity, the gold's or the tagger's, are one suspect.
    """
    from cleanlab.token_classification.filter import find_label_issues

    types = sorted(labels_of(gold))

    def tags(size: int, spans: Sequence[Span]) -> np.ndarray:
        found = np.zeros(size, int)
        for span in spans:
            found[span.start : span.end] = 1 + types.index(span.label)
            found[span.start] += prefixes * len(types)
        return found

    pairs, chances = list(zip(sentences_of(gold), sentences_of(listed), strict=True)), []
    for _, guess in pairs:
        size, shares = len(guess.tokens), softmax([each.score for each in guess.candidates])
        chances.append(table := np.zeros((size, 1 + len(types) * (1 + prefixes))))
        for candidate, share in zip(guess.candidates, shares, strict=True):
            table[np.arange(size), tags(size, candidate.spans)] += share
    labels = [tags(len(truth.tokens), truth.spans).tolist() for truth, _ in pairs]
    places = {}
    for index, at in find_label_issues(labels, [x.clip(0, 1) for x in chances], n_jobs=1):
        entity = next(filter(None, (side.cover()[at] for side in pairs[index])), at)
        places.setdefault((index, entity), (index, at, at + 1))
    return list(places.values())


def corrections(bench: Bench) -> None:
    """eng.testb, against the entities that CoNLL++ corrected."""
    data, bert = bench.data, bench.listed(BERT, TEST)
    gold, right, path = bert.gold, read(data / CORRECTED), data / TEST
    neural = sorted((data / "system_outputs/conll2003_neural").iterdir())
    older = read_inputs(
        path, [*(system / path.name for system in conll_systems(data)), *neural]
    ).pairs
    settings = {
        "FLERT": [read_pair(path, data / "modern/conll2003/flert.txt").predicted],
        "13 older systems": [pair.predicted for pair in older.values()],
        "none": [],
        "BERT": [bert.predicted],
    }

    def rows() -> Iterator[tuple[str, list[Place]]]:
        for name, outputs in settings.items():
            yield name, ranked(bench, f"testb.{name}", gold, outputs)
        for name, prefixes in (("types", False), ("IOB2 tags", True)):
            yield f"cleanlab on BERT, {name}", cleanlab_places(gold, bert.predicted, prefixes)

    print_table(
        ["taggers", *(f"in {top}" for top in TOPS), "suspects"],
        ([name, *hits(places, gold, right), len(places)] for name, places in rows()),
    )


if __name__ == "__main__":
    run_bench(__doc__, tune, slips, corrections)
