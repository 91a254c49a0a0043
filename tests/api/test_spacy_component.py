"""The spaCy component that repairs ``doc.ents``."""

import pickle
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import EntryPoint

import pytest

from helpers import ROOT, triples
from nermend.core import InputError, sentences_of
from nermend.repair import load

spacy = pytest.importorskip("spacy")


@pytest.fixture
def nlp(news):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    ((name, target),) = project["project"]["entry-points"]["spacy_factories"].items()
    EntryPoint(name, target, "spacy_factories").load()  # as spaCy does once it is installed
    nlp = spacy.blank("en")
    nlp.add_pipe(name, config={"path": str(news.repairer)})
    return nlp


def as_doc(nlp, document, *, marked=True, between=()):
    words, starts, names = [], [], []
    for sentence in document.sentences:
        names += [(len(words) + a, len(words) + b, label) for a, b, label in triples(sentence)]
        words += [*sentence.tokens, *between]
        starts += [True] + [False] * (len(words) - len(starts) - 1)
    doc = spacy.tokens.Doc(nlp.vocab, words, sent_starts=starts if marked else None)
    doc.ents = [spacy.tokens.Span(doc, *name, kb_id="Q1") for name in names]
    return doc


def names(doc):
    return [(entity.start, entity.end, entity.label_) for entity in doc.ents]


@pytest.fixture
def changed(news):
    """An article, and its repair by the library."""
    results = ((each, load(news.repairer).apply([each])) for each in news.new)
    return next((each, result) for each, result in results if len(result.changes) > 1)


@pytest.mark.parametrize(
    "layout", [{}, {"between": ["\n\n"]}, {"between": ["\n\n"], "marked": False}]
)
def test_it_repairs_as_the_library_does(nlp, changed, layout):
    article, result = changed
    before, doc = names(as_doc(nlp, article, **layout)), nlp(as_doc(nlp, article, **layout))
    assert before != names(doc) == names(as_doc(nlp, result.documents[0], **layout))
    assert [bool(entity.kb_id_) for entity in doc.ents] == [each in before for each in names(doc)]
    assert [doc[c["start"] : c["end"]].text for c in doc._.nermend_changes] == [
        change.to_dict()["text"] for change in result.changes
    ]


def test_a_saved_pipeline_holds_its_repairer(nlp, news, changed, tmp_path):
    folder = shutil.copytree(news.repairer, tmp_path / "gone")
    nlp.replace_pipe("nermend_repair", "nermend_repair", config={"path": str(folder)})
    nlp.to_disk(tmp_path / "pipeline")
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(folder)
    from_bytes = type(nlp).from_config(nlp.config).from_bytes(nlp.to_bytes())
    article, result = changed
    for again in (spacy.load(tmp_path / "pipeline"), from_bytes, pickle.loads(pickle.dumps(nlp))):
        assert names(again(as_doc(again, article))) == names(as_doc(again, result.documents[0]))


UNPICKLE = """
import json, multiprocessing, pathlib, pickle
multiprocessing.set_start_method("spawn")
nlp = pickle.loads(pathlib.Path("nlp.pickle").read_bytes())
text = "Boats left Skarne."
for doc in (nlp(text), *nlp.pipe([text] * 2, n_process=2, batch_size=1)):
    print(json.dumps([[each.label_ for each in doc.ents], len(doc._.nermend_changes)]))
"""


def test_a_pickled_pipeline_runs_in_a_fresh_process_and_its_workers(nlp, news, tmp_path):
    folder = shutil.copytree(news.repairer, tmp_path / "gone")
    nlp.replace_pipe("nermend_repair", "nermend_repair", config={"path": str(folder)})
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "PER", "pattern": "Skarne"}])
    (tmp_path / "nlp.pickle").write_bytes(pickle.dumps(nlp))
    shutil.rmtree(folder)
    run = subprocess.run(
        [sys.executable, "-c", UNPICKLE], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert run.stdout.splitlines() == ['[["LOC"], 1]'] * 3, run.stderr


def test_other_types_and_blocked_words_are_left_alone(nlp, changed):
    first, second, *_ = nlp(as_doc(nlp, changed[0]))._.nermend_changes
    doc = as_doc(nlp, changed[0])
    law = spacy.tokens.Span(doc, first["start"], first["end"], "LAW")
    doc.set_ents([law], blocked=[doc[second["start"] : second["end"]]], default="unmodified")
    with pytest.warns(UserWarning, match="LAW"):
        doc = nlp(doc)
    assert (law.start, law.end, "LAW") in names(doc)
    assert (doc[second["start"]].ent_iob_, doc[second["start"]].ent_type_) == ("B", "")


def test_options_and_empty_texts(nlp, news, changed):
    assert [doc.ents for doc in nlp.pipe(["", " \n"])] == [(), ()]
    config = {"path": str(news.repairer), "keep": list(news.fit.repairer.types)}
    nlp.replace_pipe("nermend_repair", "nermend_repair", config=config)
    assert len(nlp(as_doc(nlp, changed[0])).ents) == sum(
        len(sentence.spans) for sentence in sentences_of(changed[:1])
    )
    assert nlp(as_doc(nlp, changed[0]))._.nermend_changes == []
    nlp.replace_pipe("nermend_repair", "nermend_repair")
    with pytest.raises(InputError, match="path"):
        pickle.loads(pickle.dumps(nlp))("Ada left.")
