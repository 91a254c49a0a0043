"""Streaming, --jobs and Dask give what one process gives on a whole file."""

import signal
import subprocess
import sys
import time

import pytest

from helpers import STORED, write
from nermend.analysis import analyze, analyze_files
from nermend.analysis import analyzer as analysis_files
from nermend.core import sentences_of, workers
from nermend.formats import convert, read
from nermend.formats.registry import ENTRIES
from nermend.live import tag_file
from nermend.repair import applying, context, load
from nermend.scoring import read_pair
from nermend.taggers import Tagger

GOLD, PREDICTED = STORED / "output-1.conll", STORED / "input.conll"
HMM, REPAIRER = STORED / "hmm-1-en", STORED / "repairer-1"
TAGGER = """
import os, signal, time

def capitals(sentences):
    return [["B-X" if word.istitle() else "O" for word in words] for words in sentences]

def dying(sentences):
    if ["die"] in map(list, sentences) and not os.path.exists(MARK):
        open(MARK, "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return capitals(sentences)

def hanging(sentences):
    if ["die"] in map(list, sentences):
        open(MARK, "w").close()
        time.sleep(60)
    return capitals(sentences)

def failing(sentences):
    return [["B_X"] * len(words) for words in sentences]
"""


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(analysis_files, "_BATCH_TOKENS", 200)
    monkeypatch.setattr(Tagger, "batch_tokens", 200)
    monkeypatch.setattr(applying, "WINDOW_TOKENS", 400)


@pytest.fixture
def functions(tmp_path):
    """Taggers that misbehave at the sentence "die", and leave the file "mark" when they do."""
    path = write(tmp_path / "functions.py", f"MARK = {str(tmp_path / 'mark')!r}\n{TAGGER}")
    return f"py:{path}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as found:
        yield found


def results(cli, folder, *options):
    """What each command prints and writes."""
    for name, source in (("gold", GOLD), ("pred", PREDICTED)):
        write(folder / name, source.read_text("utf-8") * 150)  # over a megabyte, so in pieces
    commands = [
        ("score", "gold", "pred", "--strict"),
        ("analyze", GOLD, PREDICTED, "--train", GOLD, "--json"),
        ("tag", HMM, GOLD, "-o", "out/tagged.jsonl", "--nbest", "5"),
        ("repair", "apply", REPAIRER, PREDICTED, "-o", "out/new.gz", "--changes", "out/c.csv"),
    ]
    runs = [cli(*command, *options) for command in commands]
    assert [run.status for run in runs] == [0] * 4, runs
    written = {path.name: path.read_bytes() for path in (folder / "out").iterdir()}
    for path in (folder / "out").iterdir():
        path.unlink()
    return [(run.out, run.err.partition("Note:")[2]) for run in runs], written


def test_processes_and_dask_give_the_same_bytes(cli, cluster, small_batches, tmp_path):
    alone = results(cli, tmp_path)
    assert len(alone[1]) == 3
    assert results(cli, tmp_path, "--jobs", "2") == alone
    assert results(cli, tmp_path, "--scheduler", cluster.scheduler_address) == alone


def test_a_neural_tagger_gives_the_same_bytes_on_any_cores(cli, small_batches, tmp_path):
    torch = pytest.importorskip("torch")
    cli("train", "bilstm-crf", GOLD, "--epochs", "1", "-o", "model")
    tag, threads = ("tag", "model", GOLD, "--nbest", "30", "-o"), torch.get_num_threads()
    cli(*tag, "jobs.jsonl", "--jobs", "2")
    torch.set_num_threads(6)
    try:
        cli(*tag, "threads.jsonl")
    finally:
        torch.set_num_threads(threads)
    assert (tmp_path / "jobs.jsonl").read_bytes() == (tmp_path / "threads.jsonl").read_bytes()


def with_a_fatal_sentence(folder):
    text = GOLD.read_text("utf-8")
    return write(folder / "text.conll", f"{text}\ndie\tO\n\n{text}")


def test_dask_outlives_a_worker_that_is_killed(cli, cluster, functions, small_batches, tmp_path):
    text = with_a_fatal_sentence(tmp_path)
    cli("tag", f"{functions}:capitals", text, "-o", "a")
    cli("tag", f"{functions}:dying", text, "-o", "b", "--scheduler", cluster.scheduler_address)
    assert (tmp_path / "mark").exists()
    assert (tmp_path / "b").read_bytes() == (tmp_path / "a").read_bytes()


def test_a_failure_in_a_worker_is_one_message_and_no_file(cli, cluster, functions, tmp_path):
    text = with_a_fatal_sentence(tmp_path)
    tag = "tag", f"{functions}:failing", text, "-o", "out"
    wanted = cli(*tag).err.splitlines()[-1]
    run = cli(*tag, "--scheduler", cluster.scheduler_address)
    assert (run.status, run.err.splitlines()[-1]) == (2, wanted)
    run = cli("tag", f"{functions}:dying", text, "-o", "out", "--jobs", "2")
    assert (run.status, "a worker process died" in run.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_cluster_that_cannot_work_is_refused(cli, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_PATIENCE", 0.5)
    settings = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=settings
    ) as empty:
        score = "score", GOLD, PREDICTED, "--scheduler", empty.scheduler_address
        cli(*score).assert_refused("has no workers")
        cli(*score, "--jobs", "2").assert_refused("--scheduler alone")


@pytest.mark.parametrize(
    ("number", "jobs"), [(signal.SIGINT, "2"), (signal.SIGTERM, "1"), (signal.SIGKILL, "1")]
)
def test_an_interrupted_run_leaves_the_old_file(number, jobs, functions, tmp_path):
    text = write(tmp_path / "text.conll", ("A O\n" * 10 + "\n") * 5500 + "die O\n")
    (tmp_path / "out").mkdir()
    old = write(tmp_path / "out/tagged.conll", "old")
    command = [sys.executable, "-m", "nermend", "tag", f"{functions}:hanging", text, "-o", old]
    with subprocess.Popen([*command, "--jobs", jobs], stderr=subprocess.PIPE) as process:
        while not (tmp_path / "mark").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(number)
        _, errors = process.communicate(timeout=30)
    assert process.returncode not in (0, 2)
    assert b"Traceback" not in errors
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_a_streamed_analysis_equals_a_whole_one(small_batches, tmp_path):
    tag_file(HMM, GOLD, tmp_path / "lists.jsonl", nbest=5)
    pair = read_pair(GOLD, tmp_path / "lists.jsonl")
    whole = analyze(pair.gold, pair.predicted, train=read(PREDICTED))
    files = GOLD, tmp_path / "lists.jsonl"
    parts = analyze_files(*files, train=PREDICTED, show=whole.topics, examples=None).analysis
    assert parts.to_dict() == whole.to_dict()
    assert parts.topics == whole.topics
    assert analyze_files(*files).analysis.examples("missing") == whole.examples("missing")[:3]


def test_streamed_repair_equals_whole_repair(cli, small_batches, tmp_path, monkeypatch):
    monkeypatch.setattr(context, "WINDOW_TOKENS", applying.WINDOW_TOKENS)
    cli("repair", "apply", REPAIRER, PREDICTED, "-o", "out")
    assert read(tmp_path / "out") == load(REPAIRER).apply(read(PREDICTED)).documents


EDITABLE = [entry for entry in ENTRIES if entry.format.write and entry.format.edit]


@pytest.mark.parametrize("entry", EDITABLE, ids=lambda entry: entry.name)
def test_repair_writes_each_format_back(entry, cli, tmp_path):
    if entry.name == "docbin":
        pytest.importorskip("spacy")
    ending = entry.endings[0] if entry.endings else ".txt"
    old, new, same = (tmp_path / f"{name}{ending}" for name in ("old", "new", "same"))
    convert(PREDICTED, old, to=entry.name, drop=["documents"])
    wanted = load(REPAIRER).apply(read(old))
    assert wanted.changes
    assert cli("repair", "apply", REPAIRER, old, "-o", new).status == 0
    assert names(read(new)) == names(wanted.documents)
    cli("repair", "apply", REPAIRER, old, "-o", same, "--keep", "PER,ORG,LOC,MISC")
    assert same.read_bytes() == old.read_bytes()


def names(tagged):
    return [("".join(s.words(span)), span.label) for s in sentences_of(tagged) for span in s.names]
