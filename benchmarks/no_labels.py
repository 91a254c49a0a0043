"""What the built-in repairer gains, on taggers and corpora that it was not fitted on."""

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
