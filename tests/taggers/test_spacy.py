"""Real spaCy pipelines as taggers."""

import pytest

from helpers import document, write
from nermend.core import Document, Sentence, Span, sentences_of
from nermend.live import load_tagger

spacy = pytest.importorskip("spacy")

from nermend.taggers.spacy import (  # noqa: E402
    SpacyTagger,
    find_needed_components,
    find_sentence_breakers,
)

LINES = (
    "Barack Obama met Angela Merkel in New York on Monday .",
    "Apple sued Jordan over the Washington deal .",
    "Nothing happened .",
)


def installed(name):
    pytest.importorskip(name)
    return load_tagger(f"spacy:{name}")


@pytest.fixture(scope="module")
def english():
    return installed("en_core_web_sm")


def names(sentence, gap=" "):
    return [(gap.join(sentence.words(span)), span.label) for span in sentence.spans]


def saved(nlp, tmp_path):
    nlp.to_disk(tmp_path / "nlp")
    return f"spacy:{tmp_path / 'nlp'}"


@pytest.mark.parametrize("nbest", [1, 10])
def test_the_names_are_the_pipelines_own(english, nbest):
    tagged = sentences_of(english.tag([document(*LINES)], nbest=nbest))
    wanted = [[(e.text, e.label_) for e in english.nlp(line).ents] for line in LINES]
    assert [names(sentence) for sentence in tagged] == wanted
    assert ("Barack Obama", "PERSON") in wanted[0]


def test_the_candidates_are_the_beams(english):
    first, second, _ = sentences_of(english.tag([document(*LINES)], nbest=10))
    assert first.candidates[0].spans == first.spans
    scores = [candidate.score for candidate in second.candidates]
    assert scores == sorted(scores, reverse=True)
    assert 1 < len(scores) == len(dict(second.candidates)) <= 10
    assert scores[0] <= 0


def test_words_that_spacy_would_cut_or_refuse_do_not_shift_labels(english):
    odd = "Wi-Fi", "[MASK]", "", " ", "a  b", "x" * 1_000_001
    tokens = *odd, "said", "that", "Barack", "Obama", "is", "in", "Paris", "."
    (sentence,) = sentences_of(english.tag([Document((Sentence(tokens),))], nbest=3))
    assert names(sentence)[-2:] == [("Barack Obama", "PERSON"), ("Paris", "GPE")]


def test_chinese_characters_are_joined_into_the_pipelines_words():
    tagger, text = installed("zh_core_web_sm"), "国家主席江泽民昨天在北京会见了美国总统克林顿。"
    (sentence,) = sentences_of(tagger.tag([Document((Sentence(tuple(text)),))], nbest=5))
    assert names(sentence, "") == [(e.text, e.label_) for e in tagger.nlp(text).ents]
    assert ("北京", "GPE") in names(sentence, "")
    assert sentence.spans in dict(sentence.candidates)
    (dated,) = sentences_of(tagger.tag([Document((Sentence(("１９９８", *f"年，{text}")),))]))
    assert {("江泽民", "PERSON"), ("北京", "GPE")} <= set(names(dated, ""))


def test_text_in_another_language_gets_a_note(english):
    assert "is mostly Chinese" in english.notes([document("北 京")])[0]
    assert english.notes([document(*LINES)]) == []


def test_rules_and_merged_words_keep_their_places(tmp_path):
    nlp = spacy.blank("en")
    rules = [{"label": "CITY", "pattern": "New York"}, {"label": "CITY", "pattern": "Rome"}]
    nlp.add_pipe("entity_ruler").add_patterns(rules)
    nlp.add_pipe("merge_entities")
    wanted = (document("from [CITY New York] to [CITY Rome]"),)
    assert load_tagger(saved(nlp, tmp_path)).tag(wanted, nbest=5) == wanted


@pytest.mark.parametrize("ruler", ["entity_ruler", "span_ruler"])
@pytest.mark.parametrize("label", ["DRUG", "new-type", "ORG"])
def test_rules_before_the_recogniser_hold_in_every_candidate(ruler, label, tmp_path):
    pytest.importorskip("en_core_web_sm")
    nlp = spacy.load("en_core_web_sm", exclude=["tagger", "parser", "lemmatizer"])
    config = {"annotate_ents": True} if ruler == "span_ruler" else {}
    rules = [{"label": label, "pattern": text} for text in ("aspirin", "cod liver oil")]
    nlp.add_pipe(ruler, before="ner", config=config).add_patterns(rules)
    tagger, line = (
        load_tagger(saved(nlp, tmp_path)),
        "Jordan took aspirin and cod liver oil in Rome",
    )
    plain = tagger.tag([document("Rome")], nbest=100)
    mixed, alone = sentences_of(tagger.tag([document(line, "aspirin")], nbest=10))
    assert names(mixed) == [(entity.text, entity.label_) for entity in nlp(line).ents]
    assert mixed.candidates[0].spans == mixed.spans
    assert len(mixed.candidates) == 10
    assert all({Span(2, 3, label), Span(4, 7, label)} <= set(c.spans) for c in mixed.candidates)
    assert alone.candidates == (((Span(0, 1, label),), 0.0),)
    again = tagger.tag([document("Rome")], nbest=100)  # a rule's label is no guess for other words
    before, after = (dict(each[0].sentences[0].candidates) for each in (plain, again))
    assert after == pytest.approx(before, abs=1e-4)


def same_as_the_whole(nlp, tmp_path, lines):
    """The tagger and its types, once its names have been compared."""
    tagger = load_tagger(saved(nlp, tmp_path))
    docs = [nlp(spacy.tokens.Doc(nlp.vocab, line.split())) for line in lines]
    wanted = [tuple(Span(e.start, e.end, e.label_) for e in doc.ents) for doc in docs]
    for nbest in (1, 2):
        tagged = tagger.tag([document(*lines)], nbest=nbest)
        assert [sentence.spans for sentence in sentences_of(tagged)] == wanted
    return tagger, {span.label for spans in wanted for span in spans}


def ruled(nlp, *pattern, kind="entity_ruler", **config):
    nlp.add_pipe(kind, config=config).add_patterns([{"label": "RULE", "pattern": list(pattern)}])


def test_only_components_that_can_change_names_run(english, tmp_path):
    assert find_needed_components(english.nlp) == ["tok2vec", "parser", "ner"]
    nlp = spacy.load("en_core_web_sm")
    ruled(nlp, {"LOWER": "deal"})
    nlp.add_pipe("span_ruler").add_patterns([{"label": "X", "pattern": [{"POS": "VERB"}]}])
    nlp.add_pipe("sentencizer")
    assert find_needed_components(nlp) == ["tok2vec", "parser", "ner", "entity_ruler"]
    for token in ({"lemma": "sue"}, {"POS": {"IN": ["VERB"]}}, {"TAG": "VBD"}, {"DEP": "ROOT"}):
        nlp.get_pipe("entity_ruler").clear()
        nlp.get_pipe("entity_ruler").add_patterns([{"label": "RULE", "pattern": [token]}])
        assert ("lemmatizer" in find_needed_components(nlp)) == ("lemma" in token)
        tagged = SpacyTagger(nlp).tag([document(LINES[1])])
        assert ("sued", "RULE") in names(tagged[0].sentences[0])


@spacy.Language.component("loud_words")
def loud_words(doc):
    doc.ents = [spacy.tokens.Span(doc, t.i, t.i + 1, "RULE") for t in doc if t.tag_ == "LOUD"]
    return doc


@pytest.mark.parametrize("reader", ["custom", "span_ruler", "phrase", "breaks"])
def test_what_a_later_component_reads_is_still_written(reader, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "hey"}]], {"TAG": "LOUD", "NORM": "hi"})
    if reader == "custom":
        nlp.add_pipe("loud_words")
    elif reader == "span_ruler":
        ruled(nlp, {"NORM": "hi"}, kind="span_ruler", annotate_ents=True)
    elif reader == "breaks":
        ruled(nlp, {"IS_SENT_START": True, "LOWER": "hey"})
    else:
        ruler = nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "NORM"})
        ruler.add_patterns([{"label": "RULE", "pattern": "hi"}])
    assert same_as_the_whole(nlp, tmp_path, ["So . Hey you"])[1] == {"RULE"}


def test_no_name_crosses_a_break_that_was_sought_after_it(tmp_path):
    pytest.importorskip("en_core_web_sm")
    nlp = spacy.load("en_core_web_sm", exclude=["tagger", "parser", "lemmatizer"])
    nlp.add_pipe("sentencizer", before="ner", config={"punct_chars": ["New"]})
    tagger, _ = same_as_the_whole(nlp, tmp_path, LINES)
    assert find_sentence_breakers(tagger.nlp) == ["sentencizer"]
    assert "New York" in [e.text for e in nlp(LINES[0], disable=["sentencizer"]).ents]
    assert "New York" not in dict(names(tagger.tag([document(LINES[0])])[0].sentences[0]))


def test_a_pipeline_that_finds_no_names_is_refused(cli, tmp_path):
    text, blank = write(tmp_path / "in", "Ada left"), saved(spacy.blank("en"), tmp_path)
    cli("tag", blank, text, "-o", "out").assert_refused("no component that finds names")
    cli("tag", "spacy:absent", text, "-o", "out").assert_refused("spacy download")
    cli("tag", "nlp", text, "-o", "out").assert_refused("spacy:nlp")
