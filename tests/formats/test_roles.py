"""Which layer is the gold and which the prediction: the true count or a refusal, in any format."""

import csv
import io
import json
import random
from collections import Counter

import pytest

from format_helpers import counts, lines, names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import convert

WORDS = ["Mira", "Oduya", "left", "Skarne", "for", "Norvik", "Rail"]
GOLD = ["B-PER", "I-PER", "O", "B-LOC", "O", "B-ORG", "I-ORG"]
GUESS = ["B-PER", "I-PER", "B-PER", "B-ORG", "O", "B-LOC", "O"]
TRUE = 3, 4, 1
TEXT = " ".join(WORDS)


def entities(tags, words=WORDS):
    """Character spans, found without the product's help."""
    found, start = [], 0
    for word, tag in zip(words, tags, strict=True):
        if tag[0] == "B":
            found.append({"start": start, "end": 0, "label": tag[2:]})
        if tag != "O":
            found[-1]["end"] = start + len(word)
        start += len(word) + 1
    return found


def spelt(kind, sentences, layers, rng=None):
    """``layers`` pairs a name with the tags of each sentence."""
    if kind in ("tags.jsonl", "spans.jsonl", "nested.json", "texts.csv"):
        records = []
        for at, words in enumerate(sentences):
            own = {name: tags[at] for name, tags in layers}
            if kind != "tags.jsonl":
                own = {name: entities(tags, words) for name, tags in own.items()}
            if kind == "nested.json":
                own = {name: {"entities": found} for name, found in own.items()}
            body = {"tokens": words} if kind == "tags.jsonl" else {"text": " ".join(words)}
            records.append({"id": at, **body, **own})
        if kind != "texts.csv":
            return "\n".join(map(json.dumps, records))
        rows = [list(records[0])]
        rows += [[v if type(v) is str else json.dumps(v) for v in r.values()] for r in records]
    elif kind == "misc.conllu":
        lines = []
        for at, words in enumerate(sentences):
            for n, word in enumerate(words):
                misc = "|".join(f"{name.replace(' ', '_')}={tags[at][n]}" for name, tags in layers)
                lines.append(f"{n + 1}\t{word}" + "\t_" * 7 + f"\t{misc}")
            lines.append("")
        return "\n".join(lines)
    else:
        place = rng.randint(0, len(layers)) if rng else 0
        rows = [[name for name, _ in layers]]
        rows[0].insert(place, "word")
        for at, words in enumerate(sentences):
            for n, word in enumerate(words):
                rows.append([tags[at][n] for _, tags in layers])
                rows[-1].insert(place, word)
            rows.append([])
    text = io.StringIO()
    csv.writer(text, delimiter="," if kind.endswith("csv") else "\t").writerows(rows)
    return text.getvalue()


KINDS = ["rows.tsv", "rows.csv", "tags.jsonl", "spans.jsonl", "nested.json", "texts.csv"]
KINDS += ["misc.conllu"]
SAYS_GOLD = ["gold", "y_true", "Gold Label", "annotation", "expected", "gold_v2", "reference"]
SAYS_GOLD += ["dev_gold", "GOLDTAG", "gold_chunks"]
SAYS_PREDICTION = ["pred", "y_pred", "Predicted Tag", "model_predictions", "bertPreds", "y_hat"]
SAYS_PREDICTION += ["pred_chunks", "PREDTAG"]
SAYS_NEITHER = ["label", "ner_tags", "ner", "tags", "entities", "spans", "mine", "bert", "run2"]
MISLEADING = ["predicate", "true_case", "llm_annotations", "corrected_preds", "gold_model"]
MISLEADING += ["target", "output", "expected_output", "not_gold", "predecessor", "actually"]
MISLEADING += ["actual", "annotator1", "ner_chunk", "pos_bert"]


def random_tags(rng, size, types):
    tags = []
    for _ in range(size):
        may_go_on = tags and tags[-1] != "O" and rng.random() < 0.3
        opened = f"B-{rng.choice(types)}" if types and rng.random() < 0.4 else "O"
        tags.append(f"I-{tags[-1][2:]}" if may_go_on else opened)
    return tags


def random_case(rng, folder):
    """The files, the true counts, the options that name both layers, and whether names do."""
    sentences = [rng.choices(WORDS, k=rng.randint(3, 8)) for _ in range(rng.randint(1, 5))]
    gold = [["B-PER", *random_tags(rng, len(words) - 1, ["PER", "LOC"])] for words in sentences]
    types = rng.choice([["PER", "LOC"], ["PER", "LOC"], ["GPE"], []])
    guess = [random_tags(rng, len(words), types) for words in sentences]
    found = [
        {(at, *e.values()) for at, tags in enumerate(side) for e in entities(tags, sentences[at])}
        for side in (gold, guess)
    ]
    vague = rng.sample(SAYS_NEITHER + MISLEADING, 4)
    golds = [rng.choice([name, vague.pop()]) for name in rng.sample(SAYS_GOLD, 3)]
    guessed = rng.choice([rng.choice(SAYS_PREDICTION), vague.pop()])
    is_one = rng.random() < 0.5
    layers = [(guessed, guess), *((name, gold) for name in golds[: rng.randint(is_one, 2)])]
    rng.shuffle(layers)
    truth = [(golds[0], gold), *[(guessed, guess)] * (rng.random() < 0.3)]
    rng.shuffle(truth)
    files = [layers] if is_one else [truth, layers]
    is_plain = guessed in SAYS_PREDICTION and golds[0] in SAYS_GOLD and len(layers) <= 2
    is_plain = is_plain and (guessed != "pred_chunks" or bool(found[1]))
    paths, names = [], []
    for at, own in enumerate(files):
        kind = rng.choice(KINDS)
        paths.append(write(folder / f"{at}-{kind}", spelt(kind, sentences, own, rng)))
        names.append((lambda name: name.replace(" ", "_")) if kind == "misc.conllu" else str)
    options = {"tag_column": names[0](golds[0]), "pred_column": names[-1](guessed)}
    return paths, (*map(len, found), len(found[0] & found[1])), options, is_plain


def outcome(paths, true, **options):
    """Types that the two sides do not share are refused only after the roles are given."""
    try:
        return "settled" if counts(*paths, **options) == true else "wrong"
    except InputError as error:
        assert error.path
        return "settled" if "no type in common" in error.cause else "refused"


def test_any_headings_give_the_true_count_or_a_refusal(tmp_path):
    outcomes = Counter()
    for seed in range(1000):
        paths, true, options, is_plain = random_case(random.Random(seed), tmp_path)
        found = outcome(paths, true)
        assert found == "settled" or (found == "refused" and not is_plain), seed
        assert outcome(paths, true, **options) == "settled", seed
        outcomes[found] += 1
    assert outcomes["settled"] > outcomes["refused"] > 50


@pytest.fixture(params=KINDS)
def saved(request, tmp_path):
    def save(name="a", **layers):
        text = spelt(request.param, [WORDS], [(key, [tags]) for key, tags in layers.items()])
        return write(tmp_path / f"{name}-{request.param}", text)

    return save


def test_names_give_roles_in_any_order_and_results_say_so(saved, cli):
    run = cli("score", saved(bert_pred=GUESS, label=GOLD), "--json")
    assert tuple(run.json["overall"][key] for key in ("gold", "predicted", "correct")) == TRUE
    layers = [name.removesuffix(".entities") for name in run.json["layers"].values()]
    assert layers == ["label", "bert_pred"]
    assert "as the gold" in run.err
    assert "as the prediction" in run.err
    alone = cli("score", saved(label=GOLD), saved("b", label=GUESS), "--json")
    assert (alone.json["layers"], alone.err) == ({}, "")


def test_a_gate_fails_a_tagger_beside_a_copy_of_the_gold(saved, cli):
    gold, nothing = saved(label=GOLD), ["O"] * 7
    gate = "compare", gold, "--fail-under", "99"
    assert cli(*gate, saved("b", label=GOLD, model_output=nothing)).status == 3
    cli(*gate, saved("b", label=GOLD, mine=nothing)).assert_refused("mine", "--pred-column")


@pytest.mark.parametrize("name", ["pred_chunks", "seg_pred", "phrase_pred", "dep_model", "PREDTAG"])
def test_a_layer_with_the_golds_types_is_no_syntax(saved, name):
    assert counts(saved(label=GOLD), saved("b", ner_tags=GOLD, **{name: GUESS})) == TRUE


@pytest.mark.parametrize("name", ["ner_chunk", "entity_chunks", "pos_bert", "chunks"])
@pytest.mark.parametrize("guess", [GUESS, ["O"] * 7, ["B-GPE"] * 7])
def test_a_syntax_word_does_not_hide_a_tagger(saved, name, guess):
    with pytest.raises(InputError, match=f"{name}.*--pred-column"):
        counts(saved(label=GOLD), saved("b", ner_tags=GOLD, **{name: guess}))


def test_real_syntax_is_no_layer_under_any_name(saved):
    chunks = dict.fromkeys(["pred_chunks", "chunk_tags"], ["B-NP"] * 7)
    assert counts(saved(label=GOLD), saved("b", label=GOLD, **chunks)) == (3, 3, 3)


@pytest.mark.parametrize("name", ["dev_gold", "ground_truth_final", "goldlabel", "ytrue"])
def test_gold_is_known_anywhere_in_a_name(saved, name):
    assert counts(saved(**{name: GOLD}, ner=GUESS), saved("b", label=GUESS)) == TRUE


@pytest.mark.parametrize("name", ["annotator1", "target", "true_class", "manual_fix", "actual"])
def test_a_plain_name_is_not_the_gold_beside_a_like_layer(saved, name):
    gold, other = saved(**{name: GOLD}, ner=GUESS), saved("b", label=GUESS[:2] + ["O"] * 5)
    with pytest.raises(InputError, match=f"{name}.*either could be the gold"):
        counts(gold, other)
    assert counts(gold, other, tag_column=name) == (3, 1, 1)
    assert counts(gold, gold, pred_column="ner") == TRUE


def test_naming_the_prediction_does_not_move_the_gold_of_another_file(saved, tmp_path):
    gold = saved(label=GOLD, topic=["B-NEWS"] * 7)
    assert counts(gold, saved("b", label=GUESS), pred_column="label") == TRUE
    gold = write(tmp_path / "gold", rows(["B-NEWS"] * 7, GOLD))
    assert counts(gold, write(tmp_path / "pred", rows(GOLD, GUESS)), pred_column=3) == TRUE


def test_a_perfect_score_casts_doubt_on_the_gold_too(saved):
    guess = ["B-GPE"] + ["O"] * 6
    with pytest.raises(InputError, match=r"may be a copy.*annotator1.*--tag-column"):
        counts(saved(annotator1=GOLD, ner=guess), saved("b", label=guess))


def test_actual_may_be_either_side(saved):
    assert counts(saved(actual=GUESS, expected=GOLD)) == TRUE
    assert counts(saved(actual=GOLD, predicted=GUESS)) == TRUE
    with pytest.raises(InputError, match="either could be"):
        counts(saved(actual=GUESS, label=GOLD))


def test_a_layer_named_as_gold_is_no_prediction(saved, cli):
    gold, other = saved(label=GOLD), saved("b", gold=GUESS)
    with pytest.raises(InputError, match="has no prediction: it holds entities only under 'gold"):
        counts(gold, other)
    assert counts(gold, other, pred_column="gold") == TRUE
    assert counts(other, other) == (4, 4, 4)
    assert "usually the gold's" in cli("score", gold, saved("c", annotations=GUESS)).err


def test_one_option_names_the_layer_of_each_prediction(saved, cli):
    paths = saved(label=GOLD), saved("b", ner=GOLD, bert=GUESS), saved("c", ner=GOLD, flair=GUESS)
    cli("compare", *paths, "--pred-column", "bert").assert_refused("as in a/b")
    assert cli("compare", *paths, "--pred-column", "bert/flair").status == 0
    assert {counts(paths[0], each, pred_column="bert/flair") for each in paths[1:]} == {TRUE}
    with pytest.raises(InputError, match="either could be the prediction"):
        counts(paths[0], saved("d", bert=GUESS, flair=GOLD), pred_column="bert/flair")


def test_one_layer_has_two_roles_only_if_its_file_is_named_twice(saved):
    path = saved(pred=GOLD)
    assert counts(path, path) == (3, 3, 3)
    for options in ({}, {"pred_column": "pred"}, {"pred_column": "pred", "tag_column": "pred"}):
        with pytest.raises(InputError, match="'pred"):
            counts(path, **options)
    with pytest.raises(InputError, match="has no gold: it holds entities only under 'pred"):
        counts(path, saved("b", label=GUESS))
    with pytest.raises(InputError, match="may be a copy"):
        counts(saved(gold=GOLD, label=GOLD))


def test_a_layer_that_is_not_there_gets_a_list_of_those_that_are(saved):
    with pytest.raises(InputError, match=r"no column or key 'bert'.*'label.*'mine.*--pred-column"):
        counts(saved(label=GOLD, mine=GUESS), pred_column="bert")


@pytest.mark.parametrize("to", ["brat", "nbest", "muc"])
def test_a_format_of_one_layer_is_not_scored_against_itself(tmp_path, to):
    path = tmp_path / {"brat": "b.ann", "nbest": "b.jsonl", "muc": "b.sgm"}[to]
    convert(write(tmp_path / "a.conll", "Ada B-PER\nleft O\n"), path, to=to)
    with pytest.raises(InputError, match="entities only under 'entities'"):
        counts(path, pred_column="pred")


def rows(*columns):
    return "".join(" ".join(row) + "\n" for row in zip(WORDS, *columns, strict=True))


def test_without_headings_position_gives_roles(tmp_path):
    gold, chunks = write(tmp_path / "gold", rows(GOLD)), ["B-NP"] * 7
    assert counts(write(tmp_path / "a", rows(chunks, GOLD, GUESS))) == TRUE
    assert counts(gold, tmp_path / "a") == TRUE
    assert counts(write(tmp_path / "a", rows(GUESS, GOLD)), pred_column=2) == TRUE
    with pytest.raises(InputError, match="column 3 may be a copy"):
        counts(gold, tmp_path / "a")
    with pytest.raises(InputError, match="any could be the prediction"):
        counts(write(tmp_path / "a", rows(GOLD, GUESS, GUESS)))


def test_converting_keeps_the_roles_of_two_layers(tmp_path):
    both = write(
        tmp_path / "a.csv", spelt("rows.csv", [WORDS], [("gold", [GOLD]), ("pred", [GUESS])])
    )
    for name in ("b.conll", "b.json"):
        convert(both, tmp_path / name)
        assert counts(tmp_path / name) == TRUE
    convert(both, tmp_path / "b.jsonl")
    with pytest.raises(InputError, match="only 'entities' can be read, and not 'pred'"):
        counts(both, tmp_path / "b.jsonl")


def test_a_file_of_a_folder_that_lacks_the_prediction(tmp_path):
    for name, layers in (("1", {"ner": GOLD, "pred": GUESS}), ("2", {"ner": GOLD})):
        (tmp_path / "pred").mkdir(exist_ok=True)
        write(tmp_path / f"pred/{name}.jsonl", json.dumps({"tokens": WORDS, **layers}))
    with pytest.raises(InputError, match=r"2.jsonl: this file has 'ner', and lacks 'pred'"):
        counts(write(tmp_path / "gold", f"{rows(GOLD)}\n" * 2), tmp_path / "pred")


@pytest.mark.parametrize(
    "answer",
    [
        {"prediction": None},
        {"answer": "I cannot help with that."},
        {"mine": [{"text": "Mira Oduya", "type": "PER"}]},
        {"mine": {"PER": ["Mira Oduya"]}},
        {"mine": [["Mira Oduya", "PER"]]},
        {"mine": "[{'start': 0, 'end': 4, 'label': 'PER'}]"},
        {"mine": " ".join(GUESS)},
        {"mine": []},
        {"results": [{"predictions": GUESS}]},
        {"runs": [{"name": "bert", "entities": entities(GUESS)}]},
        {"choices": [{"message": {"content": json.dumps(entities(GUESS))}}]},
        {"a": {"b": {"c": {"d": {"predictions": entities(GUESS)}}}}},
        {"bert": ["O", *GUESS, "O"]},
        {"bert": "<PER>Mira Oduya</PER> left"},
        {"extracted": ["Mira Oduya", "Skarne"]},
        {"extracted": "Mira Oduya, Skarne"},
        {"bert": None},
        {"output": {}},
        {"Entities": [{"Type": "PER", "BeginOffset": 0, "EndOffset": 4}]},
    ],
)
def test_an_answer_that_cannot_be_read_does_not_leave_the_gold_to_be_scored(tmp_path, answer):
    predicted = lines(tmp_path / "a.jsonl", {"text": TEXT, "entities": entities(GOLD), **answer})
    with pytest.raises(InputError, match=f"a.jsonl.*{next(iter(answer))}"):
        counts(write(tmp_path / "gold", rows(GOLD)), predicted)


@pytest.mark.parametrize("cells", [["PER", "PER", "", "ORG", "", "LOC", ""], [""] * 7])
def test_a_column_with_blanks_for_o_does_not_leave_the_gold_to_be_scored(tmp_path, cells):
    gold, table = write(tmp_path / "gold", rows(GOLD)), rows(GOLD, cells).replace(" ", ",")
    with pytest.raises(InputError, match="'bert' may be what is meant"):
        counts(gold, write(tmp_path / "a.csv", "word,label,bert\n" + table))
    with pytest.raises(InputError, match="column 3 may be what is meant"):
        counts(gold, write(tmp_path / "a.conll", rows(GOLD, [cell or "_" for cell in cells])))


def test_a_stale_copy_of_the_gold_passes_no_gate(tmp_path, cli):
    gold = write(tmp_path / "gold", f"{rows(GOLD)}\n" * 50)

    def gate(stale, key="ner_tags"):
        tags = [GUESS] * stale + [GOLD] * (50 - stale)
        records = ({"tokens": WORDS, key: each, "completion": "PER: Mira"} for each in tags)
        return cli("compare", gold, lines(tmp_path / "a.jsonl", *records), "--fail-under", "95")

    gate(1).assert_refused("nearly the same", "'completion'")
    assert "read 'ner_tags' as the prediction, not 'completion'" in gate(25).err
    assert gate(1, "pred").status == 0


def test_other_fields_are_no_layers(tmp_path):
    more = {"label": "news", "tags": ["rail"], "model": "m1", "prediction_time": 0.2, "pos": WORDS}
    more |= {"meta": {"source": "wire"}, "chunk_tags": ["B-NP"] * 7, "answer": "accept"}
    path = lines(tmp_path / "a.jsonl", {"text": TEXT, "entities": entities(GUESS), **more})
    assert counts(write(tmp_path / "gold", rows(GOLD)), path) == TRUE
    more |= {"title": "Mira Oduya left", "sentence_texts": [TEXT], "lemmas": WORDS, "cats": {}}
    path = lines(tmp_path / "a.jsonl", {"text": TEXT, "entities": entities(GOLD), **more})
    assert counts(tmp_path / "gold", path) == (3, 3, 3)


def test_a_layer_may_first_appear_in_the_last_record(tmp_path):
    plain = {"tokens": WORDS, "ner_tags": GOLD}
    path = lines(tmp_path / "a.jsonl", *[plain] * 500, plain | {"pred": GUESS})
    with pytest.raises(InputError, match=r"a.jsonl:1: this record lacks 'pred'"):
        counts(write(tmp_path / "gold", f"{rows(GOLD)}\n" * 501), path)


@pytest.mark.parametrize("value", [None, "", "none", "[{", 0, {}, {"start": 0, "end": 4}])
def test_what_is_no_list_is_not_read_as_no_entities(tmp_path, value):
    records = {"text": TEXT, "entities": entities(GOLD)}, {"text": TEXT, "entities": value}
    with pytest.raises(InputError, match=r"a.jsonl:2: 'entities' holds .* write \[\]"):
        names_in(lines(tmp_path / "a.jsonl", *records))


def test_entities_in_a_string_are_written_back_as_one(tmp_path):
    path = lines(tmp_path / "a.jsonl", {"text": TEXT, "entities": json.dumps(entities(GOLD))})
    written = json.loads(rewritten(path, [("Rail", "X")]).read_text())["entities"]
    assert json.loads(written) == [{"start": 34, "end": 38, "label": "X"}]


@pytest.mark.parametrize("key", ["text", "entity", "word", "value", "name", "whatever", "label"])
def test_a_quote_is_checked_under_any_key(tmp_path, key):
    def record(shift):
        found = [{key: "Skarne", "type": "LOC", "start": 16 + shift, "end": 22 + shift}]
        return {"text": TEXT, "entities": found}

    path = lines(tmp_path / "a.jsonl", record(0))
    moved = json.loads(rewritten(path, [("Skarne for", "LOC")]).read_text())["entities"]
    assert moved == [{key: "Skarne for", "type": "LOC", "start": 16, "end": 26}]
    with pytest.raises(InputError, match=r"a.jsonl:1: .*not 'Skarne'"):
        names_in(lines(tmp_path / "a.jsonl", record(-5)))


def test_respelt_words_and_canonical_names_are_no_quotes(tmp_path):
    found = [
        {"entity_group": "PER", "word": "zoe", "start": 0, "end": 3, "canonical": "Zoë"},
        {"entity_group": "PER", "word": "[UNK]", "start": 8, "end": 9, "canonical": "Zoë"},
    ]
    path = lines(tmp_path / "a.jsonl", {"text": "Zoë met 鑫 and zoe", "entities": found})
    assert names_in(path) == [("Zoë", "PER"), ("鑫", "PER")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ada,PER\nBo,PER\nOslo,LOC\n", "whole entity"),
        ("doc,text,start,end,label\n1,Ada Berg,0,8,PER\n1,Oslo,14,18,LOC\n", "whole entity"),
        ("text,label\nAda Berg,B-PER\nBo Lind,B-PER\n", "whole entity"),
        ("text,labels\nAda Berg left,B-PER O\n", "3 tokens and 2 tags"),
        ("mot,genre\nAda,PER\nleft,O\nOslo,LOC\n", "'genre' could be a heading"),
    ],
)
def test_tables_that_would_pass_for_tokens(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"a.csv:\d: .*{words}"):
        names_in(write(tmp_path / "a.csv", text))


@pytest.mark.parametrize("mark", "|+#")
def test_stacked_tags_are_read_and_written(tmp_path, mark):
    text = "Bank B-ORG\nof I-ORG\nNew I-ORG|B-LOC\nBrisa I-LOC\nhired O\n".replace("|", mark)
    path = write(tmp_path / "a.conll", text)
    assert names_in(path) == [("Bank of New", "ORG"), ("New Brisa", "LOC")]
    wanted = [("Bank of New Brisa", "ORG"), ("New Brisa", "LOC"), ("Brisa", "X")]
    assert "Brisa I-ORG|I-LOC|B-X".replace("|", mark) in rewritten(path, wanted).read_text()


def test_a_multiword_tokens_tag_is_changed_where_it_stands(tmp_path):
    row = "{}\t{}" + "\t_" * 7 + "\t{}\n"
    cells = ("1", "Ada", "ner=O"), ("2-3", "Bo's", "ner=S-ORG"), ("2", "Bo", "_"), ("3", "'s", "_")
    path = write(tmp_path / "a.conllu", text := "".join(row.format(*each) for each in cells))
    assert rewritten(path, [("Bo 's", "X")]).read_text() == text.replace("ORG", "X")
    for wanted in ([], [("Bo", "PER")], [("Ada Bo", "X")], [("Ada Bo 's", "X")]):
        assert names_in(rewritten(path, wanted)) == wanted


def test_a_map_entry_that_matches_nothing_gets_a_note(cli, tmp_path):
    gold, guess = write(tmp_path / "gold", rows(GOLD)), write(tmp_path / "pred", rows(GUESS))
    for command in (
        ["score", gold, guess],
        ["analyze", gold, guess],
        ["compare", gold, guess, gold],
        ["convert", gold, "out.conll"],
        ["repair", "apply", guess, "-o", "out.conll"],
        ["train", "lookup", gold, "-o", "lookup"],
        ["convert", gold, "out.conll", "--augment"],
        ["explain", "py:format_helpers:capitals", gold],
    ):
        run = cli(*command, "--map", "per=PERSON,LOC=GPE")
        assert "--map names 'per', which no entity has: the types read are LOC, " in run.err
        assert "--map names" not in cli(*command, "--map", "LOC=GPE").err
