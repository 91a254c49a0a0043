"""What the built-in repairer gains, on taggers and corpora that it was not fitted on.

The built-in weights come from `benchmarks/fit_builtin.py`. It fits them on the tuning tasks, and
on `dslim/bert-base-NER`, our HMM and six CoNLL systems over `eng.testa`, IE-ER and the development
sets of WNUT-17, `resume`, `weibo` and `pd1998`. It reads no other test split.

For that BERT, "first piece" is each word's likeliest tag. Valid decoding is what `tag` writes, and
repair then weighs its 30 candidates.

| text | first piece | valid decoding | repaired | gain of repair |
|---|---|---|---|---|
| `eng.testb` | 91.28 | 91.52 | 92.73 | +1.21 (+0.80 to +1.63) |
| WikiGold | 77.78 | 79.95 | 81.15 | +1.20 (+0.51 to +1.92) |

One-best files, on `eng.testb` or WNUT-17's test set. A star marks a system whose `eng.testa` output
was fitted on.

| system | F1 | repaired | gain |
|---|---|---|---|
| bender* | 83.92 | 85.50 | +1.57 (+1.06 to +2.08) |
| carrerasa* | 85.00 | 86.20 | +1.20 (+0.73 to +1.66) |
| carrerasb | 84.30 | 86.06 | +1.76 (+1.32 to +2.21) |
| chieu* | 88.31 | 89.02 | +0.71 (+0.22 to +1.19) |
| demeulder | 76.97 | 78.68 | +1.71 (+1.21 to +2.22) |
| florian* | 88.76 | 89.84 | +1.07 (+0.66 to +1.48) |
| hammerton | 60.15 | 61.69 | +1.55 (+1.07 to +2.02) |
| hendrickx | 78.20 | 80.44 | +2.24 (+1.61 to +2.88) |
| mccallum* | 84.04 | 85.09 | +1.06 (+0.63 to +1.48) |
| wu | 81.70 | 83.43 | +1.72 (+1.24 to +2.22) |
| zhang* | 85.50 | 86.67 | +1.17 (+0.68 to +1.66) |
| ELMo | 92.22 | 92.64 | +0.43 (+0.16 to +0.69) |
| Flair | 93.03 | 93.20 | +0.17 (-0.07 to +0.41) |
| arcada | 39.98 | 40.21 | +0.23 (-0.25 to +0.71) |
| drexel_cci | 26.30 | 26.30 | +0.00 (+0.00 to +0.00) |
| flytxt | 38.35 | 38.53 | +0.18 (-0.24 to +0.58) |
| mic-cis | 37.06 | 37.08 | +0.03 (-0.14 to +0.21) |
| sjtu_adapt | 40.42 | 40.44 | +0.02 (-0.17 to +0.22) |
| spinningbytes | 40.78 | 41.13 | +0.35 (-0.06 to +0.79) |
| uh_ritual | 41.86 | 42.72 | +0.86 (+0.24 to +1.49) |
| conlleval's sample | 74.35 | 74.15 | -0.20 (too few documents) |

The HMM's 30 candidates. It is trained on `pd1998`, or for German on the first half of GermEval's
development set and scored on the second.

| text | F1 | repaired | gain |
|---|---|---|---|
| pd1998 | 87.17 | 88.06 | +0.89 (+0.41 to +1.36) |
| msra | 76.20 | 76.61 | +0.41 (+0.04 to +0.84) |
| germeval2014 | 46.93 | 47.99 | +1.06 (+0.31 to +1.80) |
"""

from collections.abc import Iterator
from pathlib import Path

from common import CHINESE, conll_pair, conll_systems, print_table, with_interval
from fit_builtin import FITTED
from nermend.core import Sentence, sentences_of
from nermend.core.display import percent
from nermend.core.documents import regroup
from nermend.formats import read
from nermend.formats.tags import find_chunks
from nermend.live import load_tagger
from nermend.repair import built_in
from nermend.scoring import Pair, read_pair, score
from nermend.scoring.significance import paired_gain
from nermend.taggers.systems import train_system
from outputs import BERT, TEST, WIKIGOLD, Bench, run_bench


def gain(gold, predicted) -> list[str]:
    result = built_in().apply(predicted)
    measured = paired_gain(gold, predicted, result.documents, seed=0)
    return [percent(measured.before.f1), percent(measured.after.f1), with_interval(measured)]


def first_pieces(gold):
    """Each word's likeliest tag, whatever its neighbours have, read as conlleval does."""
    tagger, texts = load_tagger(BERT), [sentence.tokens for sentence in sentences_of(gold)]
    scores, _ = tagger.scores(tagger.splitter.windows(texts), lambda done: None)
    names = (find_chunks([tagger.tags[at] for at in each.argmax(axis=1)]) for each in scores)
    spans = (tuple(chunk.span for chunk in each) for each in names)
    return regroup(map(Sentence, texts, spans), gold)


def bert(bench: Bench) -> None:
    """dslim/bert-base-NER: its plain tags, valid decoding, and repair of its 30 candidates."""

    def row(text: str) -> list[str]:
        pair = bench.listed(BERT, text)
        plain = percent(score(pair.gold, first_pieces(pair.gold)).overall.f1)
        return [Path(text).name, plain, *gain(pair.gold, pair.predicted)]

    headings = "text", "first piece", "valid decoding", "repaired", "gain of repair"
    print_table(headings, map(row, (TEST, WIKIGOLD)))


def _published(data: Path) -> Iterator[tuple[str, Pair]]:
    for system in conll_systems(data):
        yield system.name + "*" * (system.name in FITTED), conll_pair(data, system, "eng.testb")
    for file in sorted((data / "system_outputs/conll2003_neural").iterdir()):
        yield file.stem, read_pair(file)
    for file in sorted((data / "system_outputs/wnut17").iterdir()):
        yield file.stem, read_pair(data / "wnut17/emerging.test.annotated", file, align="position")
    yield "conlleval's sample", read_pair(data / "system_outputs/conlleval_sample/output.txt")


def published(bench: Bench) -> None:
    """One-best files, on their test sets. A star marks a system whose dev output was fitted on."""
    rows = ([name, *gain(pair.gold, pair.predicted)] for name, pair in _published(bench.data))
    print_table(["system", "F1", "repaired", "gain"], rows)


def languages(bench: Bench) -> None:
    """The HMM's 30 candidates, on Chinese news and on the second half of GermEval's dev set."""
    rows = []
    for text in (CHINESE[2], next(bench.data.glob("msra/*"))):
        pair = bench.listed(bench.hmm(CHINESE[0]), text)
        rows.append([Path(text).parent.name, *gain(pair.gold, pair.predicted)])
    german = read(bench.data / "germeval2014/NER-de-dev.tsv", tag_column=3)
    train, test = german[: len(german) // 2], german[len(german) // 2 :]
    tagged = train_system("hmm", train, language="other").tag(test, nbest=30)
    print_table(["text", "F1", "repaired", "gain"], [*rows, ["germeval2014", *gain(test, tagged)]])


if __name__ == "__main__":
    run_bench(__doc__, bert, published, languages)
