"""Repair with several taggers, with probes, with lists of names, and with no labels at all."""

import json
import random
import re
from dataclasses import replace
from importlib.resources import files
from itertools import chain
from pathlib import Path

import pytest

from helpers import document, write
from nermend.core import Candidate, Document, Sentence, Span, sentences_of, silent
from nermend.core.documents import regroup, token_count
from nermend.formats import read
from nermend.formats.documents import FileSentence
from nermend.formats.gazetteers import read_gazetteers
from nermend.inputs.alignment import on_tokens_of
from nermend.languages import Language, word_classes
from nermend.repair import built_in
from nermend.repair.evidence.gazetteers import background_gazetteers, build_gazetteers
from nermend.repair.evidence.probes import Truecaser, add_probes
from nermend.scoring import score
from nermend.taggers.function import FunctionTagger

TYPES = "A", "B", "C"
TAGGER = """
def tag(sentences):
    return [["B-" + w[0] if w[1:].islower() and w[0] < "D" else "O" for w in s] for s in sentences]
"""


def corpus(seed, documents=30):
    """Names that occur once each, and whose type nothing in the text shows."""
    rng = random.Random(seed)

    def sentence():
        name = "".join(rng.choices("bcdfgklm", k=7)).title()
        return Sentence(("we", "saw", name, "there"), (Span(2, 3, rng.choice(TYPES)),))

    return [Document(tuple(sentence() for _ in range(8))) for _ in range(documents)]


def noisy(gold, seed, rate):
    rng = random.Random(seed)

    def slip(sentence):
        (name,) = sentence.spans
        wrong = rng.choice([label for label in TYPES if label != name.label])
        return replace(sentence, spans=[replace(name, label=wrong)])

    return regroup((slip(s) if rng.random() < rate else s for s in sentences_of(gold)), gold)


def f1(gold, path):
    return score(gold, read(Path(path))).overall.f1


def test_pooling_learns_whom_to_trust(cli):
    """A vote would follow the three poor taggers, who copy one another."""
    for part, seed in (("dev", 0), ("new", 1)):
        gold = corpus(seed)
        write(Path(f"{part}.gold"), gold)
        outputs = [noisy(gold, seed, 0.4)] * 3 + [noisy(gold, seed + 9, 0.03)]
        names = [write(Path(f"{part}{n}.conll"), each).name for n, each in enumerate(outputs)]
        if part == "dev":
            assert cli("repair", "fit", "dev.gold", *names, "-o", "r").status == 0
    assert cli("repair", "apply", "r", *names, "-o", "out", "--changes", "c.json").status == 0
    assert f1(gold, names[0]) < 0.7 < 0.93 < f1(gold, "out")
    changes = json.loads(Path("c.json").read_text())
    assert changes[0]["evidence"][0] == "1 of the 4 taggers read it so (prediction 4)"
    cli("repair", "apply", "r", *names[:2], "-o", "x").assert_refused("4 predictions", "are 2")
    assert (
        "are the predictions in order?"
        in cli("repair", "apply", "r", *names[:1], *names[:0:-1], "-o", "out").err
    )
    cli("repair", "apply", *names, "-o", "x").assert_refused("takes one")
    cli("repair", "apply", names[0], "r", "-o", "x").assert_refused("folder first")
    cli("repair", "apply", "s", *names, "-o", "x").assert_refused("no such folder")
    cli("repair", "apply", "r", *names[:3], f"./{names[0]}", "-o", "x").assert_refused("twice")
    cli("repair", "apply", "r", *names, "-o", "x", "--changes", "c.xlsx").assert_refused("c.xlsx")
    cli("repair", "fit", "new.gold", *names, "new.gold", "-o", "x").assert_refused("twice")
    cli("repair", "fit", "new.gold", "r", "-o", "x").assert_refused("stored tagger or repairer")
    write(Path(names[2]), corpus(7))
    cli("repair", "apply", "r", *names, "-o", "x").assert_refused(f"{names[2]}:5", "the token is")
    assert not Path("x").exists()


def test_a_pool_of_words_and_characters(cli):
    words = write(Path("w.conll"), [document("[A 北京大学] 来 了", "[B 王明] 走")])
    characters = write(Path("c.conll"), [document("[B 北 京] 大 学 来 了", "[B 王 明] 走")])
    gold = write(Path("gold"), words.read_text("utf-8"))
    assert cli("repair", "fit", gold, words, characters, "-o", "r").status == 0
    assert cli("repair", "apply", "r", words, characters, "-o", "out.conll").status == 0
    assert Path("out.conll").read_bytes() == words.read_bytes()


def test_a_name_that_cuts_a_token_leaves_the_rest_of_its_candidate():
    (words,) = document("北京大学 见 王明").sentences
    lines = (
        "[L 北 京] 大 学 见 [P 王 明]",
        "[O 北 京 大 学] 见 [P 王 明]",
        "[L 北 京] 大 学 见 王 明",
    )
    readings = document(*lines).sentences
    listed = replace(
        readings[0], candidates=[Candidate(s.spans, -n) for n, s in enumerate(readings)]
    )
    moved = on_tokens_of(*(FileSentence(each, 0, Path("f")) for each in (words, listed)))
    school, person = Span(0, 1, "O"), Span(2, 3, "P")
    assert moved.spans == (person,)
    assert moved.candidates == (((person,), 0), ((school, person), -1), ((), -2))


def test_a_gazetteer_reaches_names_that_no_labelled_text_has(cli):
    dev, new = corpus(0), corpus(1)
    kinds = dict(zip(TYPES, ("firms", "towns", "ships"), strict=True))
    rows = (
        f"{s.tokens[2].upper()}\t{kinds[s.spans[0].label]}\r\n" for s in sentences_of(dev + new)
    )
    write(Path("names.tsv"), "\ufeff" + "".join(rows))
    files = write(Path("gold"), dev), write(Path("pred"), noisy(dev, 0, 0.3))
    lists = "--gazetteer", "names.tsv", "--gazetteer", write(Path("misread.txt"), "we saw,X\n")
    run = cli("repair", "fit", *files, *lists, "-o", "r")
    assert run.status == 0
    noted = " ".join(run.err.split())
    towns = sum(s.spans[0].label == "B" for s in sentences_of(dev))
    assert re.search(rf"'towns' has \d+ names and {towns} mentions in the gold", noted)
    assert "'misread' has 1 name and 0 mentions" in noted
    Path("names.tsv").unlink()
    write(Path("new"), noisy(new, 1, 0.3))
    cli("repair", "apply", "r", "new", "-o", "out", "--changes", "c.tsv")
    assert f1(new, "new") < 0.8 < 0.95 < f1(new, "out")
    assert "is in your list of towns" in Path("c.tsv").read_text("utf-8")


def test_gazetteers_as_people_save_them(cli):
    write(Path("towns.txt"), "Port Ellery \r\n\r\nSt. Ives, Cornwall\r\n")
    write(Path("more.csv"), '\ufeffName,Type\n"Acme, Inc.",firms\n,\nSkarne,Towns\n')
    assert read_gazetteers(["towns.txt", "more.csv"]) == {
        "towns": ["Port Ellery", "St. Ives, Cornwall", "Skarne"],
        "firms": ["Acme, Inc."],
    }
    for text in (
        '类型,名称\ntowns,"Ås, Viken"',
        'Type;Name\ntowns;"Ås, Viken"\n',
        '"A\u030as, Viken"\t"towns"\n',
    ):
        assert read_gazetteers([write(Path("saved.csv"), text)]) == {"towns": ["Ås, Viken"]}
    gold, bad = write(Path("gold"), corpus(0)), write(Path("bad.tsv"), "a\tX\nb\n")
    cli("repair", "fit", gold, gold, "--gazetteer", bad, "-o", "r").assert_refused("bad.tsv:2")
    titled = write(Path("titled.csv"), "Exported today\na,X\nb,X\n")
    cli("repair", "fit", gold, gold, "--gazetteer", titled, "-o", "r").assert_refused(
        "titled.csv:2"
    )
    cli("repair", "fit", gold, gold, "--gazetteer", "a.xlsx", "-o", "r").assert_refused("CSV")


@pytest.mark.parametrize("seed", range(20))
def test_lists_match_as_a_plain_search_does(seed):
    rng = random.Random(seed)
    names = ["".join(rng.choices("ab", k=rng.randint(1, 6))) for _ in range(5)]
    words = ["".join(rng.choices("ab", k=rng.randint(1, 4))) for _ in range(20)]
    wanted, start = [], 0
    while start < len(words):
        ends = [e for e in range(start + 1, len(words) + 1) if "".join(words[start:e]) in names]
        wanted += [(start, end) for end in ends[-1:]]
        start = max(ends, default=start + 1)
    assert list(build_gazetteers({"x": names})[0].find(words)) == wanted


def test_background_keeps_the_strings_that_mostly_have_one_type():
    text = document("[A Tarn] , [A Tarn] , [B Tarn]", "[A Vane] , [B Vane]", "[B May] , May , May")
    assert [(each.label, each.keys) for each in background_gazetteers([text])] == [("A", ["tarn"])]


def test_each_probe_is_what_it_says_and_is_placed_back():
    asked = []

    def tag(sentences):
        asked.extend(" ".join(words) for words in sentences)
        return [["B-X" if w in ("Tarn", "[MASK]") else "O" for w in words] for words in sentences]

    def listed(sentence, margin):
        return replace(sentence, candidates=[Candidate(sentence.spans, 0), Candidate((), -margin)])

    head, sure, between, doubtful = document(
        "[Y TARN] SAILS", "Mr [X Tarn] sails .", "It rained .", "so [Y Tarn] left"
    ).sentences
    text = [Document((listed(head, 9), listed(sure, 11), between, listed(doubtful, 1)))]
    (probed,) = add_probes(text, FunctionTagger(tag), per_document=False, progress=silent)
    assert asked == [
        "Tarn sails",
        "Mr Tarn sails . so Tarn left",
        "Tarn",
        "so [MASK] left",
        "Tarn sails Mr Tarn sails . It rained . so Tarn left",
    ]
    heard = [[o.candidates[0].spans for o in s.auxiliary] for s in probed.sentences]
    assert heard == [[(Span(0, 1, "X"),)], [], [], [(Span(1, 2, "X"),)] * 4]


def test_probes_keep_to_their_budget():
    """Every name is in doubt, and has other mentions to be shown."""
    lines = [" ".join(f"w{n}-{k}" for k in range(6)) + " [A Tarn] x y z" for n in range(300)]
    text, asked = [document(*lines)], []

    def tag(sentences):
        asked.extend(sentences)
        return [["O"] * len(words) for words in sentences]

    add_probes(text, FunctionTagger(tag), per_document=False, progress=silent)
    assert 2 < sum(map(len, asked)) / sum(map(token_count, text)) < 2.5


def test_close_sentences_share_a_passage_and_each_gets_its_own_answer():
    asked = []

    def tag(sentences):
        asked.extend(sentences)
        return [[f"B-{w.upper()}" if w.istitle() else "O" for w in words] for words in sentences]

    text = [document("far away"), document("so [X Tarn] left", "it rained", "[X Vane] came")]
    probed = add_probes(text, FunctionTagger(tag), per_document=True, progress=silent)
    assert sum("rained" in words for words in asked) == 1
    assert [
        [o.candidates[0].spans for o in s.auxiliary if o.source == "neighbours"]
        for s in sentences_of(probed)
    ] == [[], [(Span(1, 2, "TARN"),)], [], [(Span(0, 1, "VANE"),)]]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("[ORG NEW YORK] LOSES NEW PLAN", "New York loses new plan"),
        ("[ORG Bristol City] 4 [ORG New York] 0", "Bristol City 4 New York 0"),
        ("[ORG BRISTOL CITY] 4 , [ORG NATO] 0", "Bristol City 4 , NATO 0"),
        ("[PER MCENROE] MEETS [LOC NEW] YORK", "McEnroe Meets New York"),
        ("[ORG The City Loses Its New Plan]", "The city loses its new plan"),
        ("[PER DE BOER] LOSES A PLAN OF THE CITY", "De Boer loses a plan of the city"),
        ("[ORG IBM] 来 了", "IBM 来 了"),
    ],
)
def test_headlines_are_spelt_as_the_text_spells_their_words(line, wanted):
    prose = "The city loses its new plan , a new blow to [LOC New York] , [ORG NATO] and McEnroe"
    more = "so one of the [ORG Friends Of The Earth] of the [PER de Boer] of the city"
    text = document(line, prose, more)
    assert " ".join(Truecaser([text]).truecase(text.sentences[0])) == wanted


def headlines(seed):
    """A name's first letter is its type, and a third of the sentences are in capitals."""
    rng, sentences = random.Random(seed), []
    for sentence in sentences_of(like := corpus(seed)):
        tokens = "we", "saw", sentence.spans[0].label + sentence.tokens[2].lower(), "there"
        sentences.append(
            replace(sentence, tokens=map(str.upper if rng.random() < 0.3 else str, tokens))
        )
    return regroup(sentences, like)


def test_a_live_tagger_is_asked_again_and_runs_only_where_it_is_trusted(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("nermend.taggers.loading.user_state_path", lambda _: tmp_path / "state")
    write(Path("headlines_tagger.py"), TAGGER)
    write(Path("related.txt"), "We saw Abcd there.\n")
    dev, new = write(Path("dev"), headlines(0)), write(Path("new"), headlines(1))
    options = "--tagger", "py:headlines_tagger:tag", "--background", "related.txt"
    assert cli("repair", "fit", dev, *options, "-o", "r").status == 0
    cli("tag", "py:headlines_tagger:tag", new, "-o", "plain.conll")
    monkeypatch.chdir(Path("r"))
    assert cli("tag", ".", "../new", "-o", "../out.conll").status == 0
    monkeypatch.chdir(tmp_path)
    assert f1(read(new), "plain.conll") < 0.9 < 0.99 < f1(read(new), "out.conll")

    monkeypatch.setattr("nermend.taggers.loading.user_state_path", lambda _: tmp_path / "other")
    write(Path("headlines_tagger.py"), "open('ran', 'w')\n" + TAGGER)
    name = f"py:{tmp_path / 'headlines_tagger.py'}:tag"
    cli("tag", "r", new, "-o", "x.conll").assert_refused(name, "NERMEND_TRUST")
    assert not Path("ran").exists()
    monkeypatch.setenv("NERMEND_TRUST", name)
    assert cli("tag", "r", new, "-o", "x.conll").status == 0


def test_a_live_taggers_strange_types_are_learnt(cli):
    write(Path("strange_tagger.py"), TAGGER.replace('"B-"', '"B-Z"'))
    run = cli(
        "repair",
        "fit",
        write(Path("dev"), headlines(0)),
        "--tagger",
        "py:strange_tagger:tag",
        "-o",
        "r",
    )
    assert re.search(r"^ZA +\d+ +A +A 100%", run.out, re.MULTILINE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["gold", "--tagger", "x"], "both a prediction and --tagger"),
        (["--system", "hmm", "--tagger", "x"], "both --system and --tagger"),
        (["gold", "--background", "gold"], "--background needs a tagger"),
    ],
)
def test_choices_that_clash_are_refused(cli, options, message):
    write(Path("gold"), corpus(0, 1))
    cli("repair", "fit", "gold", *options, "-o", "r").assert_refused(message)


def test_with_no_labels_the_demos_tagger_gains_under_any_type_names(news):
    gold = news.gold + news.new_gold
    tagged = news.hmm.tag(gold, nbest=30)
    result = built_in().apply(tagged)
    assert score(gold, result.documents).overall.f1 > score(gold, tagged).overall.f1 + 0.01

    def renamed(spans):
        return tuple(replace(span, label=span.label[::-1]) for span in spans)

    other = (
        Sentence(
            s.tokens,
            renamed(s.spans),
            candidates=[Candidate(renamed(a), b) for a, b in s.candidates],
        )
        for s in sentences_of(tagged)
    )
    again = built_in().apply(regroup(other, tagged)).documents
    assert [s.spans for s in sentences_of(again)] == [
        renamed(s.spans) for s in sentences_of(result.documents)
    ]


def test_apply_without_a_repairer(cli):
    lines = ["Then [hero Ada Finch] sailed home ."] * 6
    write(Path("pred"), [document(*lines, "They met [ship Finch] there .")])
    run = cli("repair", "apply", "pred", "-o", "out", "--changes", "c.json", "--json")
    (change,) = json.loads(Path("c.json").read_text())
    assert (run.json["changes"], change["after"]) == (1, "[Finch]hero")
    assert "is tagged hero nearby" in change["evidence"][0]
    assert (
        cli("repair", "apply", "pred", "-o", "out", "--keep", "ship", "--json").json["changes"] == 0
    )
    write(Path("none"), [document("nothing here")])
    assert cli("repair", "apply", "none", "-o", "out", "--json").json["changes"] == 0


def test_the_built_in_weights_hold_only_words_of_the_source_code():
    source = " ".join(path.read_text("utf-8") for path in Path(str(files("nermend"))).rglob("*.py"))
    source += " ".join(
        name for language in Language for name in chain(*word_classes(language).values())
    )
    text = files("nermend.repair").joinpath("builtin.json").read_text("utf-8")
    words = set(re.findall(r"[^\W\d]{2,}", text)) - set(re.findall(r"[^\W\d]+", source))
    assert {word for word in words if set(word) - set("XxdHa")} == set()
    assert not re.search(r"\b(PER|LOC|ORG|MISC)\b", text)
