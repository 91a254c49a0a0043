"""Outputs that are read-only, or that cannot take what is written."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import STORED, tiny_encoder, write
from nermend.core import InputError
from nermend.core.outputs import write_files
from nermend.taggers.hmm import load_hmm, save_hmm

resource = pytest.importorskip("resource")

GOLD, PREDICTED = STORED / "output-1.conll", STORED / "input.conll"
HMM, REPAIRER = STORED / "hmm-1-en", STORED / "repairer-1"
FILES = {
    "convert": ("convert", GOLD, "out.csv"),
    "tag": ("tag", HMM, GOLD, "-o", "out.csv"),
    "apply": ("repair", "apply", REPAIRER, PREDICTED, "-o", "out.csv"),
    "changes": ("repair", "apply", REPAIRER, PREDICTED, "-o", "new", "--changes", "out.csv"),
    "audit": ("audit", GOLD, PREDICTED, "-o", "out.csv"),
    "report": ("report", GOLD, PREDICTED, "-o", "out.csv"),
}


def contents(folder=Path()):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def run(*arguments, space=None, env=None, **streams):
    """With ``space``, no file may grow past so many bytes: writing fails as on a full disk."""
    return subprocess.run(
        [sys.executable, "-m", "nermend", *arguments],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        preexec_fn=space and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (space, space))),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | (env or {}),
    )


def assert_one_message(done, *parts):
    lines = [line for line in done.stderr.decode().splitlines() if not line.endswith("...")]
    assert (done.returncode, len(lines)) == (2, 1), done.stderr
    assert all(part in lines[0] for part in parts), lines


@pytest.mark.parametrize("command", FILES.values(), ids=FILES)
def test_a_read_only_file_is_refused_before_any_work(command, cli):
    write(Path("out.csv"), "old").chmod(0o444)
    cli(*command).assert_refused("out.csv: this file is read-only")
    assert contents() == {Path("out.csv"): b"old"}


def test_a_link_to_a_read_only_file_and_a_late_output_are_refused(cli):
    write(Path("old"), "old").chmod(0o444)
    Path("link").symlink_to("old")
    cli("convert", GOLD, "link").assert_refused("link: this file is read-only")
    with pytest.raises(InputError, match="read-only"):
        write_files({Path("new"): b"new", Path("old"): b"new"})
    assert contents() == {Path("old"): b"old", Path("link"): b"old"}


@pytest.mark.parametrize("locked", ["model", "model/hmm-words.json", "."])
def test_a_read_only_model_is_kept(locked, cli):
    Path("home").mkdir()
    save_hmm(load_hmm(HMM), "home/model")
    before = contents()
    Path("home", locked).chmod(0o555)
    cause = "can be written to" if locked == "." else "is read-only"
    for kind in "hmm", "lookup":
        cli("train", kind, GOLD, "-o", "home/model").assert_refused(cause)
    with pytest.raises(InputError, match=cause):
        save_hmm(load_hmm(STORED / "hmm-1-zh"), "home/model")
    assert contents() == before


@pytest.mark.parametrize("locked", ["out", "out/more", "out/more/b.conll"])
def test_what_is_read_only_in_an_output_folder_is_kept(locked, cli):
    for name in "in/a.conll", "in/more/b.conll", "out/a.conll", "out/more/b.conll":
        Path(name).parent.mkdir(exist_ok=True)
        write(Path(name), f"{name[:2]} O\n")
    Path(locked).chmod(0o555)
    before = contents()
    cli("convert", "in", "out").assert_refused(f"{locked}: this", "is read-only")
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [*(FILES[name] for name in ("convert", "tag", "changes")), ("train", "hmm", GOLD, "-o", "m")],
    ids=["convert", "tag", "apply", "train"],
)
def test_a_full_disk_leaves_everything_as_it_was(command, cli):
    write(Path("out.csv"), "old")
    assert_one_message(run(*command, space=200), "cannot write here", "Free some space")
    assert contents() == {Path("out.csv"): b"old"}


def test_a_full_disk_under_a_transformer(cli, tmp_path_factory):
    pytest.importorskip("transformers")
    encoder = tiny_encoder(tmp_path_factory.mktemp("encoder"))
    train = "train", "transformer", GOLD, "--encoder", encoder, "--epochs", "1", "-o", "m"
    assert_one_message(run(*train, space=5000), "cannot write a temporary file", "TMPDIR")
    assert contents() == {}


@pytest.mark.parametrize("copies", [1, 200])
def test_no_room_for_the_copy_of_standard_input(copies):
    done = run("score", "-", space=200, input=b"Ada B-PER B-PER\n" * 50 * copies)
    assert_one_message(done, "cannot write a temporary file", "TMPDIR")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("options", [(), ("--json",), ("--table", "csv"), ("--help",)])
def test_a_full_standard_output(options):
    with Path("/dev/full").open("wb") as full:
        assert_one_message(run("score", GOLD, PREDICTED, *options, stdout=full), "No space left")
        assert run("score", GOLD, PREDICTED, *options, stdout=full, stderr=full).returncode == 2


def test_a_closed_pipe_is_not_a_failed_comparison():
    reader, writer = os.pipe()
    os.close(reader)
    done = run("compare", GOLD, PREDICTED, STORED / "output-2.conll", stdout=writer)
    os.close(writer)
    assert_one_message(done, "standard output", "Broken pipe")


@pytest.mark.parametrize("style", ["csv", "markdown", "latex", "conlleval", None])
def test_results_keep_their_characters_in_any_code_page(style, tmp_path):
    gold = write(tmp_path / "gold", "北 B-地名\n京 I-地名\n")
    options = ("--table", style) if style else ()
    printed = run("score", gold, gold, *options, env={"PYTHONIOENCODING": "cp1252"}).stdout.decode()
    assert "地名" in printed
    if style == "csv":
        assert [row[0] for row in csv.reader(printed.splitlines())] == ["type", "地名", "overall"]


@pytest.mark.parametrize(
    ("options", "shown"), [((), rb"\u5730"), (("--table=csv",), "地".encode())]
)
def test_a_terminal_gets_escapes_for_what_it_lacks_except_in_data(options, shown, tmp_path):
    gold, (screen, terminal) = write(tmp_path / "gold", "北 B-地\n"), os.openpty()
    run("score", gold, gold, *options, env={"PYTHONIOENCODING": "cp1252"}, stdout=terminal)
    os.close(terminal)
    assert shown in os.read(screen, 4096)
    os.close(screen)
