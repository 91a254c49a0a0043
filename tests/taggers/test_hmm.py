import random
import shutil
from dataclasses import replace
from itertools import product
from math import log

import numpy as np
import pytest
from scipy.special import logsumexp

from helpers import STORED, document, first_choices, random_sentence, write
from nermend.core import Candidate, Document, InputError, Sentence, Span, sentences_of
from nermend.formats import Scheme, read
from nermend.formats.tags import OUTSIDE, Tag, find_chunks, to_tags
from nermend.scoring import score
from nermend.scoring.oracle import nbest_oracle
from nermend.taggers.hmm import load_hmm, save_hmm, train_hmm
from nermend.taggers.hmm import tagger as hmm_tagger
from nermend.taggers.hmm.model import Level
from nermend.taggers.hmm.tagger import fit_margins


def names(tagger, line):
    (sentence,) = sentences_of(tagger.tag([document(line)]))
    return [("".join(sentence.words(span)), span.label) for span in sentence.spans]


def chinese():
    rng = random.Random(0)

    def line():
        name = " ".join([rng.choice("王李张刘陈"), *rng.choices("明华芳军丽强伟敏静杰", k=2)])
        city = " ".join(rng.choice(["北京", "上海", "天津"]))
        texts = "记 者 [人 {0}] 在 [地 {1}] 报 道 。", "[人 {0}] 说 ， １ ２ 日 去 [地 {1}] 。"
        return rng.choice([*texts, "我 们 都 说 很 好 。"]).format(name, city)

    return [document(*(line() for _ in range(10))) for _ in range(20)]


def test_smoothing_is_witten_bell():
    """Context 0 saw outcomes 0, 0, 0 and 1, so it keeps 4 of 6 and passes on 2 of 6."""
    contexts, outcomes = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 2])
    level = Level.count(contexts, outcomes, 0 * contexts, 3, 1)
    asked, below = (np.repeat([0, 7], 3), np.tile([0, 1, 2], 2)), np.full((6, 1), 1 / 3)
    chances = level.smooth(*asked, np.array([0]), below, 1.0)[:, 0]
    assert chances == pytest.approx([3 / 6 + 1 / 9, 1 / 6 + 1 / 9, 1 / 9, 1 / 3, 1 / 3, 1 / 3])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_lists_equal_the_enumeration_of_every_tagging(language):
    """Each tagging is scored along the path that training would give it."""
    rng = random.Random(1)
    text = [Document(tuple(random_sentence(rng, rng.randint(1, 8)) for _ in range(40)))]
    hmm = train_hmm(text, language=language)
    layout, tokens = hmm.model.layout, ("w1", "New", "w0", "w3", "w3")
    events = hmm.model.numbering.events([hmm.reader.units(tokens)])
    lattice = hmm.model.lattice(events, np.array([len(tokens)]))
    tags = [OUTSIDE, *(Tag(prefix, label) for prefix in "BI" for label in hmm.types)]
    totals = {}
    for spans in {tuple(c.span for c in find_chunks(path)) for path in product(tags, repeat=5)}:
        path = [layout.entry_states[e] for e, _ in layout.path(Sentence(tokens, spans).cover())]
        totals[spans] = sum(lattice.states[range(5), path]) + sum(
            lattice.moves[range(1, 5), path[1:], path[:-1]]
        )
    whole = logsumexp(list(totals.values()))
    (sentence,) = sentences_of(hmm.tag([Document((Sentence(tokens),))], nbest=50))
    scores = [each.score + whole for each in sentence.candidates]
    assert scores == pytest.approx(sorted(totals.values(), reverse=True)[:50])
    assert scores == pytest.approx([totals[spans] for spans in dict(sentence.candidates)])
    assert sentence.margin == pytest.approx(scores[0] - scores[1])


def test_an_unknown_word_is_judged_by_its_shape_and_neighbours(news):
    assert names(news.hmm, "The mayor , Quorna Xyllith , said no .") == [("QuornaXyllith", "PER")]
    assert names(news.hmm, "They went to the quorna xyllith .") == []


def test_one_case_reads_no_capitals_and_pays_for_it(news):
    hmm = train_hmm(news.train, monocase=True)
    upper = [
        Document(tuple(replace(s, tokens=[t.upper() for t in s.tokens]) for s in d.sentences))
        for d in news.new_gold
    ]
    tagged = hmm.tag(news.new_gold)
    assert [s.spans for s in sentences_of(hmm.tag(upper))] == [
        s.spans for s in sentences_of(tagged)
    ]
    assert score(news.new_gold, tagged).overall.f1 < score(news.new_gold, news.new).overall.f1


def test_the_restrictions_know_family_names_that_training_never_showed():
    restricted, free = (train_hmm(chinese(), restricted=each) for each in (True, False))
    assert restricted.language == "zh"

    def lead(hmm, first):
        (sentence,) = sentences_of(hmm.tag([document(f"{first} 明 华 说 好 。")], nbest=100))
        scores = dict(sentence.candidates)
        return scores[Span(0, 3, "人"),] - scores[Span(1, 3, "人"),]

    assert lead(restricted, "赵") > lead(restricted, "啥") + 2
    assert lead(free, "赵") == pytest.approx(lead(free, "啥"))


def test_chinese_may_come_as_characters_or_words_with_digits_of_either_width():
    hmm = train_hmm(chinese())
    wanted = [("王丽敏", "人"), ("上海", "地")]
    assert names(hmm, "王 丽 敏 说 ， １ ２ 日 去 上 海 。") == wanted
    assert names(hmm, "王丽敏 说 , 12 日 去 上海 。") == wanted
    (sentence,) = sentences_of(hmm.tag([document("王丽 敏说 去上海")], nbest=100))
    assert len(sentence.candidates) == len(dict(sentence.candidates)) == 41


def test_the_table_gives_each_margin_the_n_that_holds_the_best():
    gold = Sentence(("a",) * 30, (Span(29, 30, "X"),))

    def pair(margin, rank):
        lists = [(Span(at, at + 1, "X"),) for at in range(29)]
        lists.insert(rank, gold.spans)
        scored = (
            Candidate(spans, -margin * (at > 0) - at * 1e-6) for at, spans in enumerate(lists)
        )
        return gold, Sentence(gold.tokens, lists[0], candidates=tuple(scored))

    pairs = [pair(0.5, n % 12) for n in range(60)] + [pair(5, n % 3) for n in range(60)]
    table = fit_margins([*pairs, *[pair(20, 0)] * 200, pair(20, 25)])
    assert [band.n for band in table] == [12, 12, 12, 12, 3, 3, 3, 2]


def test_lists_by_margin_are_shorter_and_nearly_as_good(news):
    full, auto = (news.hmm.tag(news.new_gold, nbest=n) for n in (30, "auto"))
    pairs = list(zip(sentences_of(full), sentences_of(auto), strict=True))
    assert all(a.candidates == f.candidates[: len(a.candidates)] for f, a in pairs)
    assert sum(len(a.candidates) for _, a in pairs) < sum(len(f.candidates) for f, _ in pairs)
    *_, whole = nbest_oracle(news.new_gold, full).values()
    *_, cut = nbest_oracle(news.new_gold, auto).values()
    assert cut.f1 > whole.f1 - 0.02


def test_odd_sentences_get_a_label_for_each_token(news, monkeypatch):
    texts = [(), ("",), (" ", "\u200b", "😀", "x" * 5000), ("Skarne", "said") * 3000]
    odd = [Document(tuple(Sentence(tokens, line=7) for tokens in texts))]
    tagged = list(sentences_of(news.hmm.tag(odd, nbest=3)))
    assert [len(to_tags(s.spans, len(s.tokens), Scheme.BIO)) for s in tagged] == [0, 1, 4, 6000]
    assert all(log(1e-300) * 6000 < c.score <= 0 for s in tagged for c in s.candidates)
    monkeypatch.setattr(hmm_tagger, "_LONGEST_SENTENCE", 100_000)
    with pytest.raises(InputError, match=r"7: .* up to 1,562 tokens"):
        news.hmm.tag(odd)


def test_one_sentence_is_enough_to_train_on():
    assert names(train_hmm([document("[PER Ada] left")]), "Ada left") == [("Ada", "PER")]


def test_train_then_tag_equals_the_library(cli, news, tmp_path):
    train, dev = write(tmp_path / "train", news.train), write(tmp_path / "dev", news.new_gold)
    result = cli("train", "hmm", train, "--dev", dev, "-o", "hmm", "--json").json
    assert result["dev"] == score(news.new_gold, news.new).to_dict()
    assert result["types"] == ["LOC", "ORG", "PER"]
    assert cli("tag", "hmm", dev, "-o", "out.conll").status == 0
    assert read(tmp_path / "out.conll") == news.new


def test_a_stored_model_keeps_its_language_and_lists(tmp_path):
    hmm = train_hmm(chinese())
    save_hmm(hmm, tmp_path / "m")
    loaded = load_hmm(tmp_path / "m")
    assert loaded.tag(chinese(), nbest="auto") == hmm.tag(chinese(), nbest="auto")
    assert loaded.notes(chinese()) == []
    assert "--lang zh" in loaded.notes([document("Ada left")])[0]


def test_tokens_that_are_written_otherwise_than_in_training_get_a_note():
    with_positions = train_hmm([document("[PER 王0 明1] 到0 了0 [LOC 北0 京1]")] * 3)
    assert "only 0% of these" in with_positions.notes([document("王 明 到 了 北 京")] * 9)[0]
    assert with_positions.notes([document("李0 明1 到0 南0 京1")] * 9) == []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_model_stored_in_format_1_still_gives_its_lists(language):
    """Never regenerate these files: they stand for the models and lists that users have stored."""
    wanted = read(STORED / f"nbest-1-{language}.jsonl")
    tagged = load_hmm(STORED / f"hmm-1-{language}").tag(wanted, nbest=3)
    assert first_choices(tagged) == first_choices(wanted)
    for got, want in zip(sentences_of(tagged), sentences_of(wanted), strict=True):
        assert dict(got.candidates) == pytest.approx(dict(want.candidates), abs=1e-5)


def test_bad_requests_write_nothing(cli, tmp_path):
    write(tmp_path / "plain", [document("so it goes")])
    write(tmp_path / "many", [document(*(f"[T{n} a]" for n in range(101)))])
    cli("train", "hmm", "plain", "-o", "m").assert_refused("plain: ", "no names")
    cli("train", "hmm", "many", "-o", "m").assert_refused("many: ", "101 types")
    cli("train", "svm", "many", "-o", "m").assert_refused("'svm'", "hmm")
    cli("train", "hmm", "many", "-o", ".").assert_refused("holds many")
    shutil.copytree(STORED / "hmm-1-en", tmp_path / "cut")
    (tmp_path / "cut/hmm-weights.npz").write_bytes(b"")
    cli("tag", "cut", "plain", "-o", "out").assert_refused("cut: ", "damaged")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "many", "plain"]


@pytest.mark.parametrize(
    ("train", "test", "least"),
    [
        ("conll2003/eng.train", "conll2003/eng.testb", 0.79),
        ("pd1998/train.conll.gz", "pd1998/test.conll.gz", 0.83),
    ],
)
def test_scores_on_real_corpora(data, train, test, least):
    gold = read(data / test)
    best = nbest_oracle(gold, train_hmm(read(data / train), margins=False).tag(gold, nbest=30))
    assert best[1].f1 >= least
    assert best[30].f1 >= 0.96
