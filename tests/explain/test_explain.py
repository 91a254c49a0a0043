"""Word against context, on taggers whose workings are known."""

import csv
import random
from collections import Counter
from pathlib import Path

import pytest

from helpers import STORED, document, random_pair, write
from nermend.core import Document, InputError, Sentence, Span, sentences_of
from nermend.demo import load_sample
from nermend.explain import (
    crossed,
    explain,
    giveaways,
    honorific_share,
    oracle,
    seen_share,
    sports_share,
    token_confusion,
)
from nermend.formats import read
from nermend.live import load_tagger
from nermend.scoring import Counts, score
from nermend.taggers import FunctionTagger
from nermend.taggers.system import Recipe
from nermend.taggers.systems import train_system

NAMES = {"PER": ["Finch", "Oduya", "Lind", "Vane"], "LOC": ["Skarne", "Ellery", "Tarn", "Mossby"]}
KNOWN = {name: label for label, names in NAMES.items() for name in names}
CUES = {"Mr": "PER", "in": "LOC"}
GOLD = [
    document(
        *(
            f"Mr [PER {person}] {verb} in [LOC {place}] ."
            for verb in ("sang", "slept")
            for person, place in zip(*NAMES.values(), strict=True)
        )
    )
]


def tagger_from(rule, log=None):
    """``rule`` gives a word's type from the word before it and the word itself."""

    def tag(sentences):
        if log is not None:
            log.append(list(map(tuple, sentences)))
        labels = (map(rule, ["", *words], words) for words in sentences)
        return [[f"B-{label}" if label else "O" for label in each] for each in labels]

    return FunctionTagger(tag)


def by_word(before, word):
    return KNOWN.get(word)


def by_context(before, word):
    return CUES.get(before)


def word_first(before, word):
    return KNOWN.get(word) or CUES.get(before)


def context_first(before, word):
    return CUES.get(before) or KNOWN.get(word)


def f1s(result):
    return [counts.f1 for counts in result.overall.scores.values()]


def test_a_tagger_that_only_looks_names_up():
    result = explain(tagger_from(by_word), GOLD)
    assert (result.diagnosis, f1s(result)) == ("word_only", [1, 1, 0, 1])
    assert {case.verdict for case in result.cases} == {"word"}
    assert list(result.to_dict()["swaps"].values()) == [16, 0, 16, 16, 0]
    assert "only looks names up" in result.findings[0]


def test_a_tagger_that_only_reads_the_previous_word():
    result = explain(tagger_from(by_context), GOLD)
    assert (result.diagnosis, f1s(result)) == ("context_only", [1, 0, 1, 1])
    assert {case.verdict for case in result.cases} == {"context"}
    assert list(result.to_dict()["swaps"].values()) == [16, 16, 16, 0, 16]
    assert "only the previous word" in result.findings[0]


def test_both_are_diagnosed_on_real_news(data):
    train, gold = read(data / "conll2003/eng.train"), read(data / "conll2003/eng.testa")[:60]
    assert "only looks names up" in explain(train_system("lookup", train), gold).findings[0]
    cues = {"Mr": "PER", "in": "LOC", "President": "PER", "beat": "ORG"}
    result = explain(tagger_from(lambda before, word: cues.get(before)), gold)
    assert "only the previous word" in result.findings[0]
    assert result.overall.causes["word_overrode_context"] == 0


@pytest.mark.parametrize(
    ("rule", "line", "verdict", "cause"),
    [
        (word_first, "Mr [PER Finch] left", "either", None),
        (word_first, "Mr [PER Skarne] left", "context", "word_overrode_context"),
        (context_first, "trust in [PER Finch]", "word", "context_overrode_word"),
        (word_first, "ask [PER Nobody]", "neither", None),
        (lambda before, word: word == "Ash" and CUES.get(before), "Mr [PER Ash]", "both", None),
        (by_word, "a Finch sang", None, "word_overrode_context"),
        (by_context, "lost in thought", None, "context_overrode_word"),
        (lambda *words: "PER" if words[1] in KNOWN else None, "Lind [LOC Tarn]", "neither", None),
    ],
)
def test_verdicts_and_causes(rule, line, verdict, cause):
    cases = explain(tagger_from(rule), [document(line, "[LOC Mossby]")]).cases
    assert (cases[-2].verdict, cases[-2].cause) == (verdict, cause)


def test_running_into_a_neighbour_is_not_blamed_on_the_context():
    lookup = train_system("lookup", [document("[ORG Acme] , [ORG Group]")])
    (case,) = explain(lookup, [document("[ORG Acme] Group rose")]).cases
    assert (case.is_right, case.word_suffices, case.cause) == (False, True, None)


def test_a_tagger_that_reads_the_sentences_edge_is_not_credited_with_the_word():
    after = {"Mr": "B-PER", "in": "B-LOC", "": "B-LOC"}
    tagger = FunctionTagger(
        lambda batch: [[after.get(w, "O") for w in ["", *s[:-1]]] for s in batch]
    )
    text = document(*(f"[LOC A{n}] met Mr [PER B{n}] late in [LOC C{n}] ." for n in range(12)))
    result = explain(tagger, [text])
    assert result.findings[0].endswith("of that only the previous word.")
    assert result.overall.verdicts["context"] == 36


def test_a_function_that_joins_characters_is_given_characters():
    def tag(batch):
        return [["B-PER" if c == "王" else "O" for c in "".join(each)] for each in batch]

    assert explain(FunctionTagger(tag), [document("[PER 王] 来 了")]).diagnosis == "word_only"


def test_one_long_sentence_costs_no_more_than_short_ones():
    asked = []

    def tag(batch):
        asked.extend(batch)
        return [["O"] * len(each) for each in batch]

    text = document(" ".join(f"[PER A{n}] saw it at {n} a b c d e" for n in range(200)))
    explain(FunctionTagger(tag), [text])
    assert sum(map(len, asked)) < 10 * len(text.sentences[0].tokens)


def test_the_whole_name_is_hidden_and_no_sentence_is_run_twice():
    log, gold = (
        [],
        [document(*["Mr [PER Ada Finch] met [PER Ada Finch] in [LOC Tarn]"] * 3, "[LOC Tarn]")],
    )
    explain(tagger_from(word_first, log), gold, swaps=3)
    asked = [sentence for batch in log for sentence in batch]
    assert ("Mr", "[MASK]", "[MASK]", "met", "Ada", "Finch", "in", "Tarn") in asked
    assert len(asked) == len(set(asked))
    assert len(log) <= 6


@pytest.mark.parametrize("all_tokens", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_full_equals_the_score_and_the_oracle_is_never_worse(seed, all_tokens):
    gold, _ = random_pair(random.Random(seed))

    def tag(sentences):
        tags = "O", "B-PER", "I-PER", "I-LOC"
        return [random.Random(repr((seed, s))).choices(tags, k=len(s)) for s in sentences]

    tagger = FunctionTagger(tag)
    result = explain(tagger, gold, all_tokens=all_tokens)
    scores, level = result.overall.scores, "token" if all_tokens else "name"
    assert scores["full"] == score(gold, tagger.tag(gold), level=level).overall
    assert scores["oracle"].f1 >= scores["full"].f1
    assert scores["oracle"].correct >= max(counts.correct for counts in scores.values())
    assert sum(result.overall.verdicts.values()) == result.total
    assert sum((t.scores["full"] for t in result.by_type.values()), Counts()) == scores["full"]


def test_all_tokens_hides_one_word_at_a_time():
    tagger = tagger_from(lambda before, word: "LOC" if "New" in (before, word) else None)
    result = explain(tagger, [document("to [LOC New York] , New wine")], all_tokens=True)
    scores = result.overall.scores
    assert [scores[key] for key in ("full", "word_only", "context_only", "oracle")] == [
        *(Counts(2, 4, 2), Counts(2, 2, 1), Counts(2, 2, 1), Counts(2, 2, 2))
    ]


@pytest.mark.parametrize("with_train", [False, True])
def test_swapped_names_are_unseen_or_of_another_type(news, with_train):
    train = news.train if with_train else None
    result = explain(news.hmm, news.gold, train=train, swaps=2)

    def names(documents):
        return {(s.words(n), n.label) for s in sentences_of(documents) for n in s.spans}

    gold, seen = names(news.gold), {words for words, _ in names(news.train)}
    for case in (case for case in result.cases if case.label):
        same = [swap.words for swap in case.swaps if swap.label == case.label]
        other = [swap[:2] for swap in case.swaps if swap.label != case.label]
        assert (len(set(same)), len(set(other))) == (2, 2)
        assert set(other) <= gold
        for words in same:
            is_real = case.label not in result.invented
            assert ((words, case.label) in gold) == is_real
            assert words != case.words
            assert not with_train or words not in seen
    assert bool(result.by_familiarity) == with_train
    assert ("PER" in result.invented) != with_train


def test_chinese_names_are_swapped_by_character():
    lines = "[PER 王 小 明] 到 [LOC 北 京]", "[PER 李 华 生] 到 [LOC 上 海]"
    result = explain(train_system("hmm", [document(*lines)]), [document(*lines)])
    invented = {
        "".join(s.words) for c in result.cases for s in c.swaps if s.label == c.label == "LOC"
    }
    assert invented <= {"北海", "上京"} != set()
    assert result.overall.swaps.unseen == 4


def test_a_limit_takes_a_seeded_sample_whose_intervals_cover_the_whole(news):
    gold = load_sample("test")
    whole = explain(news.hmm, gold, swaps=0)
    samples = [explain(news.hmm, gold, swaps=0, limit=150, seed=seed) for seed in (0, *range(10))]
    assert samples[0] == samples[1] != samples[2]
    assert {each.overall.names for each in samples} == {150}
    wanted = {key: counts.f1 for key, counts in whole.overall.scores.items()}
    wanted |= {key: whole.overall.share(key) for key in whole.overall.verdicts}
    bounds = [(*each.intervals[key], wanted[key]) for each in samples[1:] for key in wanted]
    assert sum(low <= value <= high for low, high, value in bounds) >= 0.85 * len(bounds)
    assert max(high - low for low, high, _ in bounds) < 0.25
    assert whole.intervals == {}


def test_dense_text_keeps_to_the_budget_unless_swaps_are_asked_for():
    rng = random.Random(0)
    lines = [
        " and ".join(f"[{KNOWN[n]} {n}]" for n in rng.sample(list(KNOWN), 5)) for _ in range(200)
    ]
    gold, costs = [document(*set(lines))], []
    for swaps in (None, 1):
        result = explain(tagger_from(by_word, log := []), gold, swaps=swaps)
        costs.append(sum(len(s) for batch in log for s in batch) / (9 * len(set(lines))))
    assert costs[0] <= 9 < costs[1]
    assert all(len(case.swaps) == 2 for case in result.cases)


def crowded(size, seed=0):
    """Sentences that are all different, each with two names."""
    rng = random.Random(seed)
    pairs = ([rng.choice(each) for each in NAMES.values()] for _ in range(size))
    return [document(*(f"Mr [PER {a}] w{n} in [LOC {b}] ." for n, (a, b) in enumerate(pairs)))]


def fickle(share):
    """It follows the context, against the name, in about this share of the sentences."""

    def tag(sentences):
        for words in sentences:
            has_cues = any(word[0] == "w" and int(word[1:]) % 100 < 100 * share for word in words)
            labels = (
                b in KNOWN and ((has_cues and CUES.get(a)) or KNOWN[b])
                for a, b in zip(["", *words], words, strict=False)
            )
            yield [f"B-{label}" if label else "O" for label in labels]

    return FunctionTagger(lambda sentences: list(tag(sentences)))


def test_sampled_swaps_change_no_verdict_and_their_intervals_cover_the_whole():
    gold, tagger = crowded(300), fickle(0.3)
    whole = explain(tagger, gold, swaps=1)
    samples = [explain(tagger, gold, seed=seed) for seed in range(20)]
    truth = whole.overall.swaps.followed_context / whole.overall.swaps.other_type
    assert truth == pytest.approx(0.3)
    assert not whole.swap_intervals
    for each in samples:
        assert [c.verdict for c in each.cases] == [c.verdict for c in whole.cases]
        assert each.diagnosis == whole.diagnosis
        assert each.overall.swaps.other_type < 150
    bounds = [each.to_dict()["swap_intervals"]["followed_context"] for each in samples]
    assert sum(low <= truth <= high for low, high in bounds) >= 18
    assert all(high - low < 0.3 for low, high in bounds)
    assert "with --swaps 1" in " ".join(samples[0].findings)


def test_more_names_are_swapped_while_the_diagnosis_is_in_doubt():
    gold = crowded(300)
    clear, close = (explain(fickle(share), gold) for share in (0.3, 0.8))
    assert close.overall.swaps.other_type >= 4 * clear.overall.swaps.other_type


def test_a_huge_sentence_costs_in_step_with_its_names():
    tokens = ("Mr", "Finch", *(f"w{n}" for n in range(18))) * 500
    gold = [Document((Sentence(tokens, [Span(at, at + 1, "PER") for at in range(1, 10_000, 20)]),))]
    result = explain(tagger_from(by_context, log := []), gold)
    assert result.diagnosis == "context_only"
    assert max(len(sentence) for batch in log[1:] for sentence in batch) < 300


def test_a_fault_in_a_probe_names_the_line_that_it_came_from(tmp_path):
    gold = read(write(tmp_path / "gold.conll", "a O\n\nMr O\nFinch B-PER\n"))
    tagger = FunctionTagger(lambda texts: [["O" for word in t if "[" not in word] for t in texts])
    with pytest.raises(InputError, match="altered copy") as caught:
        explain(tagger, gold)
    assert caught.value.line == 3


def test_a_repairer_lets_no_probe_learn_from_another():
    tagger = load_tagger(STORED / "repairer-2")
    texts = [sentence.tokens for sentence in sentences_of(load_sample("test")[:3])]
    assert tagger.guesses(texts, 1, print) == [
        tagger.guesses([text], 1, print)[0] for text in texts
    ]
    gold = load_sample("test")[:8]
    assert explain(tagger, gold).overall.scores["full"] == score(gold, tagger.tag(gold)).overall


def test_gates_are_averaged_by_group():
    torch = pytest.importorskip("torch")
    tagger = train_system("gated", GOLD, recipe=Recipe(epochs=1))
    with torch.no_grad():
        tagger.network.gating.weight[0] = 0
    gauges = explain(tagger, GOLD, inside=True).gauges
    assert set(gauges["word gate"].values()) == {0.5}
    assert 0.5 not in gauges["context gate"].values()


def test_the_command(cli):
    write(Path("gold.conll"), [document("Mr [PER =Finch] left", "Mr [PER \x1bTarn] , [LOC Tarn]")])
    write(
        Path("cues.py"),
        "def tag(texts):\n"
        "    return [['B-PER' if w == 'Mr' else 'O' for w in ['', *t[:-1]]] for t in texts]\n",
    )
    result = cli("explain", "py:cues.py:tag", "gold.conll", "-o", "verdicts.csv", "--json").json
    assert [result[key]["correct"] for key in ("full", "word_only", "context_only", "oracle")] == [
        2,
        0,
        2,
        2,
    ]
    assert set(result["full"]) == {"gold", "predicted", "correct", "precision", "recall", "f1"}
    rows = list(csv.DictReader(Path("verdicts.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["text"], row["verdict"]) for row in rows[::2]] == [
        ("'=Finch", "context"),
        ("Tarn", "neither"),
    ]
    assert "previous word" in cli("explain", "py:cues.py:tag", "gold.conll", "--limit", "9").out
    listed = cli("explain", "py:cues.py:tag", "gold.conll", "--show", "context").out
    assert "context: 2 examples" in listed
    assert "\x1b" not in listed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--limit", "0"], "out of range"),
        (["--swaps", "101"], "out of range"),
        (["--swaps", "2", "--all-tokens"], "swaps no names"),
        (["--inside"], "no gates or attention"),
        (["--show", "all"], "no topic"),
        (["-o", "gold.conll"], "overwrite"),
    ],
)
def test_refusals(cli, arguments, message):
    write(Path("gold.conll"), GOLD)
    cli("train", "lookup", "gold.conll", "-o", "lookup")
    cli("explain", "lookup", "gold.conll", *arguments).assert_refused(message)


def test_the_papers_patterns(data):
    files = "conll2003/eng.train", "conll2003/eng.testa", "conll2003/eng.testb"
    texts = [read(data / name) for name in (*files, "wikigold/wikigold.conll.txt")]
    assert [round(100 * honorific_share(text), 2) for text in texts] == [2.45, 2.12, 2.60, 4.28]
    assert [round(100 * sports_share(text), 2) for text in texts] == [25.03, 21.40, 30.58, 0]
    assert [round(100 * seen_share(text, texts[0]), 2) for text in texts[2:]] == [64.61, 41.33]
    assert (giveaways(texts[2])[0].context, giveaways(texts[2])[0].label) == (
        "⟨start⟩ ___ 0 0",
        "ORG",
    )


def test_planted_giveaways_are_found_and_weak_contexts_are_not():
    rng = random.Random(0)

    def word():
        return "".join(rng.choices("abcdefgh", k=5))

    lines = [f"{word()} Dr [PER {word()}] {word()}" for _ in range(30)]
    lines += [f"{word()} Dr {word()} {word()}" for _ in range(3)]
    lines += [f"{word()} [ORG {word()} {word()}] {n} pts" for n in range(20)]
    lines += [f"{word()} the {f'[PER {word()}]' if n < 10 else word()} {word()}" for n in range(40)]
    lines += [f"{word()} {word()} {n} {word()}" for n in range(40)]
    found = [tuple(each.to_dict().values()) for each in giveaways([document(*lines)])]
    assert found == [("Dr ___", "PER", 30, 0.75, 30 / 33), ("___ 0 pts", "ORG", 20, 1, 1)]


def test_oracles_confusions_and_crossed_samples():
    gold = [document("[A a] [A b] [A c] d e")]
    first, second = [document("[A a] [B b] c [B d] [B e]")], [document("a [A b] [B c] d [A e]")]
    assert oracle(gold, [first, second]) == Counts(3, 3, 2)
    assert oracle(gold, [second, first]) == Counts(3, 4, 2)
    assert oracle(gold, [first], typed=False) == Counts(3, 4, 2)
    assert token_confusion(gold, first) == Counter(map(tuple, ["AA", "AB", "AO", "OB", "OB"]))
    assert crossed(gold, first, second) == (0, 0.5)
