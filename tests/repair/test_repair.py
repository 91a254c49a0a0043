import random
import re
from dataclasses import replace

import pytest

from helpers import document, write
from nermend.core import Document, InputError, Sentence, Span, sentences_of
from nermend.core.documents import regroup
from nermend.formats import read
from nermend.repair import context, fit
from nermend.repair.changes import Outcome
from nermend.scoring import score


def f1(gold, predicted):
    return score(gold, predicted).overall.f1


def edited(documents, edit):
    return regroup(map(edit, sentences_of(documents)), documents)


def nonsense(rng):
    return "".join(rng.choices("abcdefghijklmnop", k=7))


def names(documents):
    return {(i, span) for i, s in enumerate(sentences_of(documents)) for span in s.spans}


def test_repair_gains_on_new_text_about_what_fit_foretold(news):
    result = news.fit.repairer.apply(news.new)
    gain = f1(news.new_gold, result.documents) - f1(news.new_gold, news.new)
    assert gain > 0.1
    assert news.fit.gain.low - 0.03 < gain < news.fit.gain.high + 0.03
    assert result.notes == ()


def test_each_stage_gains_and_the_reported_figures_are_real(news):
    stages = news.fit.stages
    assert news.fit.gain.before.f1 < stages["structure"].f1 < stages["coreference"].f1
    assert stages["coreference"] == score(news.gold, news.fit.repaired).overall
    assert news.fit.outcomes.count(Outcome.BETTER) > 3 * news.fit.outcomes.count(Outcome.WORSE)


def test_the_changes_are_exactly_the_difference(news):
    result = news.fit.repairer.apply(news.new)
    old, new = names(news.new), names(result.documents)
    assert {(c.index, span) for c in result.changes for span in c.removed} == old - new
    assert {(c.index, span) for c in result.changes for span in c.added} == new - old
    assert {change.kind for change in result.changes} >= {"added", "retyped", "resized"}
    assert {change.stage for change in result.changes} >= {"structure", "coreference"}


def test_evidence_can_be_checked_in_the_files(news):
    documents = read(news.new_file)
    tagged = {
        s.line_of(span.start): (" ".join(s.words(span)).lower(), span.label)
        for s in sentences_of(documents)
        for span in s.spans
    }
    labelled = [
        (" ".join(s.words(span)), span.label)
        for s in set(sentences_of(news.train + news.gold))
        for span in s.spans
    ]
    facts = "\n".join(f for c in news.fit.repairer.apply(documents).changes for f in c.evidence)
    mentions = re.findall(r"“(.+)” is tagged (\w+) .*\(lines? ([\d, ]*\d)", facts)
    records = re.findall(r"labelled text, “(.+)” on its own is ([A-Z]+) (\d+) of", facts)
    assert len(mentions) > 10 and len(records) > 2
    for text, label, lines in mentions:
        assert {tagged[int(line)] for line in lines.split(",")} == {(text.lower(), label)}
    for text, label, count in records:
        assert labelled.count((text, label)) == int(count)


def test_evidence_says_truly_which_document_a_mention_is_in(news, tmp_path):
    untagged = edited(news.new[:5], lambda sentence: replace(sentence, spans=()))
    documents = read(write(tmp_path / "pred", news.new + untagged))
    home = {
        s.line_of(at): number
        for number, each in enumerate(documents)
        for s in each.sentences
        for at in range(len(s.tokens))
    }
    claims = {
        (where, home[int(line)] == home[change.sentence.line])
        for change in news.fit.repairer.apply(documents).changes
        for where, line in re.findall(r"in (\w+) document \(lines? (\d+)", str(change.evidence))
    }
    assert claims == {("this", True), ("another", False)}


def test_no_vote_from_another_fold_brings_a_name_its_own_answer():
    """Each name stands twice with noisy gold, and the tagger is as good as can be."""
    rng = random.Random(0)

    def noisy(label, right):
        return label if rng.random() < right else "AB"[label == "A"]

    mentions = []
    for _ in range(400):
        name, label = nonsense(rng).title(), rng.choice("AB")
        mentions += [(nonsense(rng), name, label), (nonsense(rng), name, noisy(label, 0.75))]
    rng.shuffle(mentions)
    gold, predicted = (
        [document(*(f"{word} [{noisy(label, right)} {name}] ." for word, name, label in mentions))]
        for right in (1, 0.8)
    )
    assert not fit(gold, predicted).helps


def test_a_perfect_tagger_is_left_alone(news):
    fitted = fit(news.gold, news.gold, train=news.train)
    assert not fitted.helps
    assert "No clear gain" in fitted.verdict
    assert fitted.repairer.apply(news.new_gold).documents == news.new_gold


@pytest.mark.parametrize("repeats", [1, 2])
def test_errors_that_cannot_be_foreseen_give_no_gain(repeats):
    """Types are coin tosses here, so any gain is a leak: from --train, or from a repeated text."""
    rng = random.Random(0)
    gold = [
        document(
            *(f"{nonsense(rng)} [{rng.choice('AB')} {nonsense(rng).title()}] ." for _ in range(12))
        )
        for _ in range(25)
    ]
    predicted = edited(
        gold,
        lambda s: s if rng.random() < 0.7 else replace(s, spans=(Span(1, 2, rng.choice("AB")),)),
    )
    fitted = fit(gold * repeats, predicted * repeats, train=gold)
    assert not fitted.helps
    assert abs(fitted.gain.f1) < 0.03


def test_one_long_document_with_no_training_text_in_an_unknown_language(news):
    def foreign(sentence):
        spans = tuple(replace(span, label=f"x-{span.label.lower()}") for span in sentence.spans)
        table = str.maketrans("abcdefghijklmnop", "абвгдежзиклмнопр")
        return Sentence(tuple(token.translate(table) for token in sentence.tokens), spans)

    gold, predicted, new_gold, new = (
        [Document(tuple(map(foreign, sentences_of(part))))]
        for part in (news.gold, news.predicted, news.new_gold, news.new)
    )
    fitted = fit(gold, predicted, language="other")
    assert len(fitted.repaired) == 1 < fitted.documents
    assert f1(new_gold, fitted.repairer.apply(new).documents) > f1(new_gold, new) + 0.03


def test_chinese_names_cut_short_are_mended():
    rng = random.Random(0)

    def article():
        name = [rng.choice("王李张刘陈"), *rng.choices("明华芳军丽强伟敏静杰", k=2)]
        lines = ("记 者 {} 报 道 。", "昨 天 ， {} 说 很 好 。", "我 们 见 到 了 {} 。")
        whole, cut = f"[人 {' '.join(name)}]", f"[人 {' '.join(name[:2])}] {name[2]}"
        return (
            document(*(line.format(whole) for line in lines)),
            document(*(line.format(rng.choice([whole, whole, cut])) for line in lines)),
        )

    gold, predicted = zip(*(article() for _ in range(50)), strict=True)
    repairer = fit(gold[:40], predicted[:40]).repairer
    assert repairer.language == "zh"
    assert repairer.apply(predicted[40:]).documents == gold[40:] != predicted[40:]

    lines = "记者 {} 报道 。", "昨天 ， {} 说 很好 。", "我们 见到 了 {} 。"
    whole, cut, fused = "[人 王明 华]", "[人 王明] 华", "[人 王明] 华报道"
    words = document(
        *(line.format(name) for line, name in zip(lines, (whole, cut, whole), strict=True))
    )
    assert repairer.apply([words]).documents == (document(*(x.format(whole) for x in lines)),)
    uncut = (document(f"记者 {fused} 。", *(line.format(whole) for line in lines)),)
    assert repairer.apply(uncut).documents == uncut


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        (["[PER Ada] left"], ["Ada left"]),
        (["Ada left"] * 12, ["[PER Ada] left"] * 12),
        (["[PER Ada] left"] * 12, ["Ada left"] * 12),
        (["[PER Ada] left"] + ["so it goes"] * 11, ["Ada left"] + ["so it goes"] * 11),
    ],
)
def test_too_little_to_learn_from_shows_no_gain(gold, predicted):
    assert not fit([document(*gold)], [document(*predicted)]).helps


def test_a_type_that_only_the_tagger_has_is_mapped(news):
    def renamed(s):
        labels = {"PER": "PERSON"}
        return replace(
            s, spans=tuple(replace(x, label=labels.get(x.label, x.label)) for x in s.spans)
        )

    repairer = fit(news.gold, edited(news.gold, renamed)).repairer
    assert f1(news.new_gold, repairer.apply(edited(news.new_gold, renamed)).documents) > 0.95


def test_training_text_with_other_types_is_refused(news):
    with pytest.raises(InputError, match="none of the gold's types"):
        fit(news.gold, news.predicted, train=[document("[PERSON Ada] left")])


def test_min_confidence_keeps_the_surer_changes(news):
    every = news.fit.repairer.apply(news.new).changes
    sure = news.fit.repairer.apply(news.new, min_confidence=0.9)
    assert sure.changes == tuple(change for change in every if change.confidence >= 0.9)
    assert 0 < sure.held_back == len(every) - len(sure.changes) < len(every)
    truths = list(sentences_of(news.new_gold))
    right = [set(change.added) <= set(truths[change.index].spans) for change in sure.changes]
    assert sum(right) >= 0.85 * len(right)


@pytest.mark.parametrize(
    ("keep", "kept"), [(["ORG"], {"ORG"}), (["per, LOC,MISC"], {"PER", "LOC"})]
)
def test_a_kept_type_neither_loses_nor_gains_a_name(news, keep, kept):
    result = news.fit.repairer.apply(news.new, keep=keep)
    changed = {span.label for _, span in names(news.new) ^ names(result.documents)}
    assert changed == {"PER", "ORG", "LOC"} - kept


def test_a_kept_name_is_untouched(news):
    every = news.fit.repairer.apply(news.new).changes
    for kind in ("added", "retyped", "resized"):
        change = next(change for change in every if change.kind == kind)
        name = " ".join(change.sentence.words((change.removed or change.added)[0]))
        result = news.fit.repairer.apply(news.new, keep=[name, "Nobody Atall"])
        assert change not in result.changes
        assert len(result.changes) > len(every) - 10
        assert ["'Nobody Atall'" in note for note in result.notes] == [True]


@pytest.mark.parametrize(
    ("edit", "sign"),
    [
        (lambda s: replace(s, tokens=tuple(map(str.lower, s.tokens))), "capitalised"),
        (lambda s: replace(s, spans=()), "start a name"),
        (lambda s: replace(s, spans=tuple(replace(x, label="ORG") for x in s.spans)), "are ORG"),
        (lambda s: replace(s, tokens=tuple("字" for _ in s.tokens)), "Chinese"),
    ],
)
def test_unlike_output_is_pointed_out(news, edit, sign):
    (note,) = news.fit.repairer.apply(edited(news.new, edit)).notes
    assert "no longer looks like" in note
    assert sign in note


def test_per_document_equals_repairing_each_alone(news, monkeypatch):
    repairer, documents = news.fit.repairer, news.new[:12]
    alone = tuple(repairer.apply([each]).documents[0] for each in documents)
    assert repairer.apply(documents, per_document=True).documents == alone
    monkeypatch.setattr(context, "WINDOW_TOKENS", 1)
    assert repairer.apply(documents).documents == alone


@pytest.mark.parametrize("line", ["so", "[PER Ada] " * 400, f"[ORG {'Ada ' * 400}]"])
def test_odd_sentences_come_back_whole(news, line):
    (result,) = sentences_of(news.fit.repairer.apply([document(line)]).documents)
    assert result.tokens == document(line).sentences[0].tokens
