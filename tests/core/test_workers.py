"""Workers end with their run, and get nothing that only this system can unpickle."""

import json
import os
import pickle
import pickletools
import subprocess
import sys
import threading
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import psutil
import pytest

from helpers import STORED, document, write
from nermend.analysis import analyze_files
from nermend.core import InputError, workers
from nermend.live import load_tagger, tag_file
from nermend.repair import repair_file
from nermend.scoring import score_files
from nermend.taggers import FunctionTagger

GOLD, PREDICTED = STORED / "output-1.conll", STORED / "input.conll"
TAGGERS = """
import threading

def busy(sentences):
    open("mark", "w").close()
    while True:
        pass

def chatty(sentences):
    print("here")
    thread = threading.Thread(target=print, args=("there",))
    thread.start()
    thread.join()
    return [["O"] * len(words) for words in sentences]
"""


def command(function, *options):
    write(Path("taggers.py"), TAGGERS)
    tag = "tag", f"py:taggers.py:{function}", GOLD, "-o", "out", *options
    return [sys.executable, "-m", "nermend", *tag]


def test_workers_end_with_a_killed_run(cli):
    """There is one batch, so one worker is busy and the other idle."""
    with subprocess.Popen(command("busy", "--jobs", "2"), stderr=subprocess.PIPE) as process:
        while not Path("mark").exists() and process.poll() is None:
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        try:
            process.communicate(timeout=45)  # each child holds standard error open until it ends
        except subprocess.TimeoutExpired:
            for child in children:
                child.kill()
            raise
    assert len(children) >= 2


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_jobs_need_no_other_program_and_print_only_the_result(jobs, cli):
    arguments, env = command("chatty", "--json", "--jobs", jobs), os.environ | {"PATH": ""}
    done = subprocess.run(arguments, env=env, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["names"] == 0
    assert set(done.stderr.splitlines()) - {"Tagging..."} == {"here", "there"}


class OtherSystem(Executor):
    """Runs tasks here, but fails if a path is pickled on the way there or back."""

    def submit(self, task):
        future = Future()
        future.set_result(self.carry(self.carry(task)()))
        return future

    def carry(self, value):
        data = pickle.dumps(value)
        assert not any(str(word).startswith("pathlib") for _, word, _ in pickletools.genops(data))
        return pickle.loads(data)


def test_no_path_travels_to_or_from_a_worker(monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "_cluster", lambda _: nullcontext(workers.Pool(OtherSystem())))
    for job in (
        lambda **where: score_files(GOLD, PREDICTED, **where).to_dict(),
        lambda **where: analyze_files(GOLD, PREDICTED, train=GOLD, **where).to_dict(),
        lambda **where: tag_file(STORED / "hmm-1-en", GOLD, tmp_path / "a", **where).to_dict(),
        lambda **where: repair_file(STORED / "repairer-1", PREDICTED, tmp_path / "b", **where),
    ):
        assert job(scheduler="elsewhere") == job()
    with pytest.raises(InputError, match=r"^models/absent: there is no tagger here"):
        next(workers.Pool(OtherSystem()).map(partial(load_tagger, Path("models/absent")), [1]))


def test_threads_that_call_a_function_leave_standard_output_alone(capsys):
    before, inside = sys.stdout, threading.Barrier(3)
    may_leave = {"a": threading.Event(), "b": threading.Event()}
    entered = threading.Event()

    def function(sentences):
        ((word,),) = sentences
        entered.set()
        inside.wait()
        may_leave[word].wait()
        print(word)
        return [["O"]]

    tagger = FunctionTagger(function)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(tagger.tag, [document("a")])
        entered.wait()
        second = pool.submit(tagger.tag, [document("b")])
        inside.wait()
        print("meanwhile")
        for word, call in ("a", first), ("b", second):
            may_leave[word].set()
            call.result()
    print("afterwards")
    assert sys.stdout is before
    assert capsys.readouterr() == ("meanwhile\nafterwards\n", "a\nb\n")
