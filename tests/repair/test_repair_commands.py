import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from helpers import document, write
from nermend.core import InputError
from nermend.core.outputs import write_files
from nermend.formats import Scheme, read
from nermend.formats.tables import table_text
from nermend.repair import load, save
from nermend.repair.storage import STORE, StoredSummary


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_fit_then_apply_equals_the_library_in_any_process(cli, news, tmp_path):
    parts = {"gold": news.gold, "pred": news.predicted, "train": news.train}
    gold, pred, train = (write(tmp_path / name, part) for name, part in parts.items())
    command = [sys.executable, "-m", "nermend", "repair", "fit", gold, pred, "--train", train]
    run = subprocess.run(
        [*command, "-o", "new/r", "--json"],
        capture_output=True,
        check=True,
        env={**os.environ, "PYTHONHASHSEED": "7"},
    )
    assert json.loads(run.stdout)["interval"] == [news.fit.gain.low, news.fit.gain.high]
    assert b"Fitting" in run.stderr
    for path in news.repairer.iterdir():
        assert (tmp_path / "new/r" / path.name).read_bytes() == path.read_bytes()

    run = cli("repair", "apply", "new/r", news.new_file, "-o", "out.gz", "--changes", "c.tsv")
    wanted = news.fit.repairer.apply(news.new)
    assert read(tmp_path / "out.gz") == wanted.documents
    assert run.out.startswith(f"{len(wanted.changes)} changes")
    rows = list(
        csv.DictReader((tmp_path / "c.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    )
    lines = gzip.decompress((tmp_path / "out.gz").read_bytes()).decode().splitlines()
    assert len(rows) == len(wanted.changes)
    for row in rows:
        assert row["text"].startswith(lines[int(row["line"]) - 1].split()[0])
        assert row["evidence"]


def test_tags_alone_take_their_tokens_from_text(cli, news, tmp_path):
    rows = [line.partition("\t") for line in news.new_file.read_text("utf-8").splitlines()]
    write(tmp_path / "words", "".join(f"{word}\n" for word, _, _ in rows))
    write(tmp_path / "tags", "".join(f"{tag}\n" for _, _, tag in rows))
    apply = "repair", "apply", news.repairer
    cli(*apply, "tags", "-o", "out").assert_refused("tags:1:", "--text")
    cli(*apply, "tags", "--text", "words", "-o", "out")
    cli(*apply, news.new_file, "-o", "whole")
    whole = (tmp_path / "whole").read_text("utf-8").splitlines()
    assert (tmp_path / "out").read_text().splitlines() == [x.partition("\t")[2] for x in whole]


def test_a_file_with_no_names_gets_the_taggers_usual_scheme(cli, news, tmp_path):
    write(tmp_path / "a", "The O\nferry O\nrun O\nby O\nKestrel O\nLine O\nis O\nlate O\n")
    save(replace(news.fit.repairer, scheme=Scheme.BMES), tmp_path / "r")
    cli("repair", "apply", "r", "a", "-o", "usual")
    cli("repair", "apply", "r", "a", "-o", "stated", "--scheme", "BILOU")
    assert "Kestrel B-ORG\nLine E-ORG" in (tmp_path / "usual").read_text()
    assert "Kestrel B-ORG\nLine L-ORG" in (tmp_path / "stated").read_text()


def test_a_repairer_with_no_change_returns_the_same_bytes(cli, news, tmp_path):
    shutil.copytree(news.repairer, tmp_path / "r")
    text = "\ufeff" + news.new_file.read_text("utf-8").replace("\n", "\r\n")
    path = write(tmp_path / "a", text)
    assert "No clear gain" in cli("repair", "fit", path, path, "-o", "r").out
    assert cli("repair", "apply", "r", path, "-o", "b", "--json").json["changes"] == 0
    assert (tmp_path / "b").read_bytes() == path.read_bytes()


def test_bad_requests_write_nothing(cli, news, tmp_path):
    write(tmp_path / "pred", [document("so", "[EVENT Expo] opens")])
    apply = "repair", "apply", news.repairer
    cli(*apply, "pred", "-o", "out.xlsx").assert_refused("out.xlsx")
    cli(*apply, news.new_file, "-o", "out", "--min-confidence", "90").assert_refused("0 to 1")
    cli(*apply, news.new_file, "-o", "out", "--changes", "pred/c").assert_refused("pred")
    cli("repair", "apply", "absent", "pred", "-o", "out").assert_refused("not a repairer")
    cli("repair", "apply", "x" * 300, "pred", "-o", "out").assert_refused("too long")
    cli("repair", "fit", "pred", news.new_file, "-o", "r").assert_refused("new.conll:3:")
    cli("report", "pred", "absent", "-o", "deep/page.html").assert_refused("absent")
    assert [path.name for path in tmp_path.iterdir()] == ["pred"]


@pytest.mark.parametrize(
    "command",
    [
        "repair apply r pred -o pred",
        "repair apply r pred -o ./r/../pred",
        "repair apply r pred -o soft",
        "repair apply r pred -o hard",
        "repair apply r pred -o out --changes pred",
        "repair apply r pred -o out --changes out",
        "repair apply r pred --text gold -o gold",
        "repair apply r pred -o r/repairer.json",
        "repair apply r pred -o papers",
        "repair fit gold pred -o pred",
        "repair fit gold pred -o .",
        "repair fit gold pred -o papers",
        "report gold pred -o gold",
        "report pred pred --train gold -o gold",
        "report gold pred -o folder/",
        "repair apply r pred -o /dev/stdout",
        "demo -o gold",
    ],
)
def test_an_output_never_harms_other_files(command, cli, news, tmp_path):
    shutil.copytree(news.repairer, tmp_path / "r")
    write(tmp_path / "gold", news.new_gold)
    (tmp_path / "soft").symlink_to(write(tmp_path / "pred", news.new))
    (tmp_path / "hard").hardlink_to(tmp_path / "pred")
    (tmp_path / "papers").mkdir()
    write(tmp_path / "papers/thesis.txt", "mine")
    before = contents(tmp_path)
    cli(*command.split()).assert_refused()
    assert contents(tmp_path) == before


def test_if_one_output_fails_none_is_written(tmp_path):
    old = write(tmp_path / "old", "old")
    with pytest.raises(InputError, match="cannot write"):
        write_files({old: b"new", tmp_path / "made/a": b"", tmp_path / ("x" * 300): b""})
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


@pytest.mark.parametrize("name", ["repairer.json", "repairer-words.json", "repairer-weights.npz"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"[1]"),
        lambda path: path.write_bytes(path.read_bytes()[:-40]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"5", b"6")),
    ],
)
def test_a_damaged_repairer_is_refused(name, damage, cli, news, tmp_path):
    damage(shutil.copytree(news.repairer, tmp_path / "r") / name)
    cli("repair", "apply", "r", news.new_file, "-o", "out").assert_refused("r: ", "repairer")
    assert not (tmp_path / "out").exists()


def test_a_newer_format_asks_for_an_upgrade(cli, news, tmp_path):
    write(
        shutil.copytree(news.repairer, tmp_path / "r") / "repairer.json", '{"format_version": 99}'
    )
    cli("repair", "apply", "r", news.new_file, "-o", "out").assert_refused("version 99", "Upgrade")


def test_listed_text_is_never_a_formula():
    rows = [{"a": "=1+1", "b": -1, "c": ["@x", "\x1b[2J"], "d": 'a "b", c'}]
    text = "".join(table_text(Path("a.csv"), "abcd", rows))
    assert list(csv.reader(text.splitlines()))[1] == ["'=1+1", "-1", "'@x; \\x1b[2J", 'a "b", c']
    assert json.loads("".join(table_text(Path("a.jsonl"), "abcd", rows))) == rows[0]
    for some in ([], rows * 2):
        assert json.loads("".join(table_text(Path("a.json"), "abcd", some))) == some


@pytest.mark.parametrize("part", ["stages.values", "stages.keys", "spans.bias"])
def test_weights_of_the_wrong_shape_are_refused(part, news, tmp_path):
    with STORE.open(news.repairer) as (plain, text, arrays):
        summary = msgspec.convert(plain, StoredSummary)
        files = STORE.files(summary, json.loads(text), {**arrays, part: arrays[part][..., :-2]})
    STORE.save(tmp_path / "r", files)
    with pytest.raises(InputError, match="do not fit"):
        load(tmp_path / "r")
