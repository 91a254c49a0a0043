"""What each stage knows, and a repairer that holds its own tagger."""

import random
from dataclasses import replace

import numpy as np
import pytest

from helpers import document, write
from nermend.core import Candidate, Document, Sentence, sentences_of
from nermend.core.annotations import AnnotatedDocument
from nermend.core.documents import regroup
from nermend.demo import parse_marked_sentence
from nermend.extraction.extractors import NO_ANNOTATIONS, Annotations
from nermend.formats import read
from nermend.languages import Language
from nermend.learning.features import hash_text
from nermend.live import load_tagger
from nermend.repair import fit, fit_system, load, save
from nermend.repair.cascade import REWEIGHS, open_table, rescore, stage_features
from nermend.repair.context import Context, TaggerOutput
from nermend.repair.drift import unfamiliarity
from nermend.repair.fitting import cut_into_folds
from nermend.repair.training import ResourceLearner
from nermend.scoring import score

TRAINING = {
    "en": [
        "[PER Ada Finch] , president of [ORG Kestrel Group] , left .",
        "[PER Tom Reed] , chairman of [ORG Harbour Bank] , was born in [LOC Skarne] .",
        "[PER Eve Lund] , director of [ORG Norvik Ltd] , was born in [LOC Ellery] .",
    ],
    "zh": ["[PER 王 明] 出 生 于 [LOC 北 京] 。", "[ORG 东 方 公 司] 经 理 [PER 李 华] 说 。"],
}


def f1(gold, predicted):
    return score(gold, predicted).overall.f1


def nonsense(rng):
    return "".join(rng.choices("bcdfghjklm", k=7))


class Properties(dict):
    def __missing__(self, name):
        return self.get(hash_text(name), 0)


def properties(language, *documents):
    """Each proposal's properties. A sentence is its rival taggings, parted by |, best first."""

    def listed(text):
        first, *_ = rivals = [parse_marked_sentence(each) for each in text.split("|")]
        return replace(
            first, candidates=[Candidate(s.spans, -at / 10) for at, s in enumerate(rivals)]
        )

    labels, train = ("LOC", "ORG", "PER"), [document(*TRAINING[language])]
    training = cut_into_folds(train, train, (), labels, Language(language), False)
    resources, sources = ResourceLearner(training, (), Language(language), NO_ANNOTATIONS, 0).fit(
        training
    )
    texts = [Document(tuple(map(listed, lines))) for lines in documents]
    output = TaggerOutput(texts, resources.lists, per_document=False, list_size=30)
    table = open_table(Context(output, resources), sources)
    table = replace(table, open=np.ones(len(table), bool))
    table = replace(rescore(table, table.own - 0.5, 1.0), open=table.open)
    matrices = [stage_features(table, stage, sources).matrix() for stage in REWEIGHS]
    found = {}
    for each in table.mentions:
        values = Properties()
        for matrix in matrices:
            values.update(
                zip(matrix.keys.tolist(), matrix.values[[each.row]].toarray()[0], strict=True)
            )
        found.setdefault(f"{each.label} {' '.join(each.words)}", values)
    return found


@pytest.mark.parametrize(
    ("language", "text", "name", "has", "lacks"),
    [
        ("zh", "[PER 愚 公] 移 山 ， [PER 王 明] 说", "Idiom", "PER 愚 公", "PER 王 明"),
        ("en", "[LOC French] fries in [LOC Paris]", "Idiom", "LOC French", "LOC Paris"),
        ("zh", "[PER 王 明] 说|[PER 王] 明 说", "PERContext", "PER 王 明", "PER 王"),
        ("zh", "[ORG 西 方 公 司]|[ORG 西 方] 公 司", "ORGSuffix", "ORG 西 方 公 司", "ORG 西 方"),
        ("en", "[ORG Zorn Ltd]|[PER Zorn Ltd]", "ORGSuffix", "ORG Zorn Ltd", "PER Zorn Ltd"),
        ("zh", "[PER 的 吧]  和 [PER 克 林 顿]", "PERCharacter False", "PER 的 吧", "PER 克 林 顿"),
        (
            "zh",
            "经 理 [PER 王] 明 华|经 理 [PER 王 明 华]",
            "TitleStructure",
            "PER 王",
            "PER 王 明 华",
        ),
        (
            "en",
            "Mr [PER Zorn] Quill|Mr [PER Zorn Quill]",
            "TitleStructure",
            "PER Zorn",
            "PER Zorn Quill",
        ),
        ("en", "[PER Zorn 12]|[PER Zorn] 12", "Digit", "PER Zorn 12", "PER Zorn"),
        ("zh", "[PER 小 王 明]|[PER 小 王] 明", "AbbPER", "PER 小 王 明", "PER 小 王"),
        ("en", "[PER Mr Zorn]|Mr [PER Zorn]", "AbbPER", "PER Mr Zorn", "PER Zorn"),
        ("zh", "[LOC 巴] 罗 [LOC 德]|[PER 巴 罗 德]", "SegmentPER", "LOC 巴", "PER 巴 罗 德"),
        ("en", "in [LOC Peru]|in [PER Peru]", "is country LOC", "LOC Peru", "PER Peru"),
        (
            "zh",
            "读 《 [PER 王 明] 传 》 的 [PER 李 华]",
            "other kind work",
            "PER 王 明",
            "PER 李 华",
        ),
        (
            "en",
            "[ORG Zorn] , director of [ORG Quill]|[PER Zorn] , director of [ORG Quill]",
            "InRelation",
            "PER Zorn",
            "ORG Zorn",
        ),
        (
            "en",
            "[ORG Zorn] , the minister , left|[PER Zorn] , the minister , left",
            "WeightNum",
            "PER Zorn",
            "ORG Zorn",
        ),
    ],
)
def test_a_property_of_table_3_tells_two_names_apart(language, text, name, has, lacks):
    found = properties(language, [text])
    assert found[has][name] > 0
    assert found[lacks][name] == 0


@pytest.mark.parametrize(
    ("language", "text", "name"),
    [
        ("en", "he was born in [PER Zorn]|he was born in [LOC Zorn]", "Zorn"),
        ("zh", "他 出 生 于 [PER 武 穴]|他 出 生 于 [LOC 武 穴]", "武 穴"),
    ],
)
def test_an_events_slot_wants_its_own_type(language, text, name):
    found = properties(language, [text])
    place, person = found[f"LOC {name}"], found[f"PER {name}"]
    assert place["EventConstraint"] == -person["EventConstraint"] > 0
    assert place["EventSubType life.born"] > 0


def test_mentions_are_counted_in_the_document_and_its_cluster_but_not_among_rivals():
    story = "the ferry strike at the harbour delayed herring cargo again"
    others = [[f"{nonsense(random.Random(n))} stocks rose on day {n}"] for n in range(12)]
    doubtful = "[ORG Zorn] left|[PER Zorn] left"
    alone = properties("en", [doubtful])["PER Zorn"]
    near = properties("en", [doubtful, "[PER Ada Zorn] left"])["PER Zorn"]
    far = properties("en", [doubtful, story], *others, [story, "so [PER Zorn] said"])["PER Zorn"]
    assert alone["Head"] == alone["CorefNum"] == alone["WeightNum"] == 0
    assert near["Head"] > 0
    assert 0 < near["WeightNum"] < near["CorefNum"]
    assert far["cluster same False for "] > 0.1
    assert far["document same False for "] == 0


def test_the_relation_stage_mends_what_only_a_neighbours_type_shows():
    """The tagger mistypes the last of a list. No word recurs, and documents mix both types."""
    rng = random.Random(0)
    gold, predicted = [], []
    for _ in range(500):
        right, wrong = rng.sample(["PER", "LOC"], 2)
        line = (
            f"[{right} {nonsense(rng).title()}] and [{{}} {nonsense(rng).title()}] {nonsense(rng)}"
        )
        gold.append(line.format(right))
        predicted.append(line.format(rng.choice([right, right, wrong])))
    gold, predicted = [document(*gold)], [document(*predicted)]
    fitted = fit(gold, predicted, controls=True)
    assert fitted.stages["relation"].f1 > fitted.stages["structure"].f1 + 0.03
    facts = [change.evidence[0] for change in fitted.changes if change.stage == "relation"]
    assert sum("stands in the relation peers with" in fact for fact in facts) > len(facts) / 2
    blanked = fitted.controls[1].weights
    verdicts = {hash_text(f"relation {name}") for name in ("last verdict", "Probability")}
    assert set(blanked.keys[blanked.values[:, 4] != 0].tolist()) == verdicts


def test_one_short_request_shows_that_it_is_unfamiliar(news):
    def scrambled(sentence):
        cover = sentence.cover()
        tokens = [
            w[0] + w[:0:-1] if name else w for w, name in zip(sentence.tokens, cover, strict=True)
        ]
        return Sentence(tokens, sentence.spans)

    cascade = news.fit.repairer.cascade
    foreign = regroup(map(scrambled, sentences_of(news.new_gold)), news.new_gold)
    request = next(s for s in sentences_of(foreign) if len(s.spans) == 3)
    for text, low, high in (
        (news.new_gold, 0, 0),
        (foreign, 1, 1),
        ([Document((request,))], 0.9, 1),
    ):
        output = TaggerOutput(text, cascade.resources.lists, per_document=False, list_size=0)
        found = unfamiliarity(cascade.weigh(output).table, cascade.known)
        assert low <= found.min() <= found.max() <= high


@pytest.fixture(scope="module")
def system(news, tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    fitted = fit_system("hmm", news.train + news.gold)
    save(fitted.repairer, folder)
    return fitted, folder


def test_a_system_tags_and_repairs_in_one_go(system, cli, news, tmp_path):
    fitted, folder = system
    text = write(tmp_path / "text", news.new_gold)
    write(tmp_path / "train", news.train + news.gold)
    cli("train", "hmm", "train", "-o", "hmm")
    cli("tag", "hmm", text, "-o", "lists.jsonl", "--nbest", "30")
    cli("repair", "apply", folder, "lists.jsonl", "-o", "steps.conll")
    assert cli("tag", folder, text, "-o", "once.conll").status == 0
    once = read(tmp_path / "once.conll")
    cli("tag", "hmm", text, "-o", "first.conll")
    cli("repair", "apply", folder, "first.conll", "-o", "again.conll")
    assert once == read(tmp_path / "steps.conll") == read(tmp_path / "again.conll")
    assert f1(news.new_gold, once) > f1(news.new_gold, read(tmp_path / "lists.jsonl")) + 0.03
    # The output that it learnt from was out of fold: on its own training text an HMM is near 100.
    assert fitted.gain.before.f1 < 0.9 < f1(news.gold, fitted.repairer.tagger.tag(news.gold))


@pytest.mark.parametrize("repeats", [1, 2])
def test_no_feature_of_a_system_has_seen_its_sentences_answer(repeats):
    """Types are coin tosses, so anything over half right is a leak."""
    rng = random.Random(0)
    lines = (f"{nonsense(rng)} [{rng.choice('AB')} {nonsense(rng).title()}] ." for _ in range(400))
    fitted = fit_system("hmm", [document(*lines)] * repeats)
    assert max(fitted.gain.before.f1, fitted.gain.after.f1) < 0.6


def test_annotation_reaches_the_stored_extractors(cli, news, tmp_path):
    notes = tmp_path / "notes"
    notes.mkdir()
    for n in range(4):
        write(notes / f"{n}.txt", "Ada zorbed Skarne.")
        rows = "T1\tPER 0 3\tAda", "T2\tLOC 11 17\tSkarne", "T3\tZorbing 4 10\tzorbed"
        links = "R1\tZorbs Arg1:T1 Arg2:T2", "E1\tZorbing:T3 Agent:T1 Place:T2"
        write(notes / f"{n}.ann", "\n".join((*rows, *links)) + "\n")
    command = "repair", "fit", write(tmp_path / "gold", news.gold), "--system", "hmm", "-o", "r"
    cli(*command, "--coreference", notes).assert_refused("notes: ", "no coreference")
    assert cli(*command, "--relations", notes, "--events", notes, "--json").json["helps"]
    extractors = load(tmp_path / "r").cascade.resources.extractors
    filled = extractors.slots_of(parse_marked_sentence("[PER Bo] zorbed [LOC Ellery]"))
    assert {each.slot.frame for _, each in filled} >= {"Zorbs", "Zorbing"}


def test_a_folds_own_annotation_is_held_out_with_it():
    same, other = (
        AnnotatedDocument((("So", "it", "is"), tuple(s.split())))
        for s in ("Ada did n't go", "Bo left Skarne")
    )
    kept = Annotations(relations=(same, other)).without(
        [document("[PER Ada] didn't go", "So it is")]
    )
    assert kept == Annotations(relations=(other,))


def test_bad_requests_write_nothing(cli, news, tmp_path):
    write(tmp_path / "gold", news.gold)
    write(tmp_path / "plain", [document("so it goes")])
    fitting = "repair", "fit", "-o", "r"
    cli(*fitting, "gold", "--system", "svm").assert_refused("'svm'", "hmm")
    cli(*fitting, "gold", "gold", "--system", "hmm").assert_refused("both")
    cli(*fitting, "plain", "--system", "hmm").assert_refused("plain: ", "no names")
    cli(*fitting, "gold", "gold", "--events", "absent").assert_refused("absent")
    cli("tag", news.repairer, "gold", "-o", "out").assert_refused("--system", "repair apply")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gold", "plain"]


def test_a_system_with_too_little_to_repair_still_tags(cli, tmp_path):
    text = [document("[PER Ada] left", "so it goes")]
    cli("repair", "fit", write(tmp_path / "gold", text), "--system", "hmm", "-o", "r")
    assert cli("tag", "r", "gold", "-o", "out").status == 0
    assert list(read(tmp_path / "out")) == text


@pytest.mark.parametrize("line", ["so", "Ada and " * 600, "王 " * 50])
def test_odd_text_comes_back_whole(system, line):
    (result,) = sentences_of(load_tagger(system[1]).tag([document(line)], nbest="auto"))
    assert result.tokens == tuple(line.split())
