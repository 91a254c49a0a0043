"""People redact with the output, so uncovering text is a leak."""

import random
from dataclasses import replace

import pytest

from helpers import document, random_pair
from nermend.core import Document, sentences_of
from nermend.repair import built_in, fit


def covered(documents):
    sentences = enumerate(sentences_of(documents))
    return {(n, at) for n, s in sentences for x in s.spans for at in range(x.start, x.end)}


def common_words(score=None):
    lines = ["they will come in two days , and we will see two more ."] * 30
    text = document(*lines, "then I phoned [PER Will] .", "She is [AGE two] .")
    scored = (replace(s, spans=[replace(x, score=score) for x in s.spans]) for s in text.sentences)
    return [Document(tuple(scored))]


@pytest.mark.parametrize("score", [None, 0.95])
def test_with_no_labels_an_entity_stays_though_its_word_is_common(score):
    assert built_in().apply(common_words(score)).changes == ()


def test_with_no_labels_an_entity_may_go_if_its_tagger_doubts_it():
    assert "dropped" in {change.kind for change in built_in().apply(common_words(0.3)).changes}


@pytest.mark.parametrize("seed", range(10))
def test_no_labels_or_add_only_uncovers_nothing(news, seed):
    _, noise = random_pair(random.Random(seed), 60)
    for text in (noise, news.new[seed::10]):
        assert covered(text) <= covered(built_in().apply(text).documents)
        assert covered(text) <= covered(news.fit.repairer.apply(text, add_only=True).documents)


def test_a_partly_right_entity_is_not_dropped_for_exact_match():
    """Each code is some digits long, which nothing shows, and the tagger never has it right."""
    rng = random.Random(0)

    def lines():
        word = "".join(rng.choices("bcdfghjklm", k=7)).title()
        digits, length = [str(rng.randrange(10**6)) for _ in range(14)], rng.randint(5, 14)
        return (
            f"[PER {word}] quoted [ID {' '.join(digits[:length])}] {' '.join(digits[length:])}",
            f"[PER {word}] quoted [ID {digits[0]}] {' '.join(digits[1:])}",
        )

    gold, predicted = (
        [document(x) for x in each] for each in zip(*(lines() for _ in range(160)), strict=True)
    )
    fitted = fit(gold[:120], predicted[:120])
    for sentence in sentences_of(fitted.repairer.apply(predicted[120:]).documents):
        assert sentence.cover()[2]
    assert fitted.coverage.after >= fitted.coverage.before


def test_coverage_is_the_share_of_the_golds_characters(news):
    tokens = [sentence.tokens for sentence in sentences_of(news.gold)]

    def characters(places):
        return sum(len(tokens[n][at]) for n, at in places)

    wanted = covered(news.gold)
    shares = [
        characters(wanted & covered(x)) / characters(wanted)
        for x in (news.predicted, news.fit.repaired)
    ]
    assert list(news.fit.to_dict()["coverage"].values()) == pytest.approx(shares)


def test_labels_from_few_documents_are_called_optimistic(news):
    assert "optimistic" in " ".join(fit(news.gold[:4], news.predicted[:4]).notes)
    assert "optimistic" not in " ".join(news.fit.notes)
