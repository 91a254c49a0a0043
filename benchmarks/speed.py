"""Every command and top-level function, by format, language and size, beside an earlier release.

Commands are whole processes on one thread, in CPU seconds. Linux only. All of it takes hours,
mostly the earlier release's, so choose with --only, --sizes and --match.
"""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import RELEASE, ROOT, Cost, arguments, cost_of, print_table, unpack_release
from nermend import metrics, score, to_tags
from nermend.core import Document, sentences_of
from nermend.formats import convert, read
from nermend.formats.columns.writing import as_columns
from nermend.live import tag_file, train_file
from nermend.scoring import read_pair

CORPORA = {
    "English": ("conll2003/eng.testa", "conll2003/eng.testb"),
    "Chinese": ("resume/train.char.bmes", "resume/test.char.bmes"),
}
FORMATS = {
    "columns": ("columns", ".conll"),
    "CSV": ("csv", ".csv"),
    "CoNLL-U": ("conllu", ".conllu"),
    "JSON tags": ("hf-dataset", ".jsonl"),
    "JSON spans": ("hf-pipeline", ".jsonl"),
    "Label Studio": ("label-studio", ".json"),
    "N-best": ("nbest", ".jsonl"),
    "brat": ("brat", ".ann"),
    "MUC": ("muc", ".sgml"),
}
ON_EVERY_FORMAT = {
    "score": "score {gold} {pred} --json",
    "analyze": "analyze {gold} {pred}",
    "compare": "compare {gold} {pred} {other}",
    "convert": "convert {gold} {out}.jsonl --to hf-dataset --drop all",
    "tag": "tag {hmm} {gold} -o {out}.jsonl",
    "repair apply": "repair apply {repairer} {pred} -o {out}{ending}",
}
ON_COLUMNS = {
    "drop": "drop {gold} {pred} {gold} {other}",
    "repair fit": "repair fit {gold} {pred} -o {out}.repairer",
    "audit": "audit {gold} {pred}",
    "report": "report {gold} {pred} -o {out}.html",
    "train": "train hmm {gold} -o {out}.hmm",
    "explain": "explain {hmm} {gold}",
    "study make": "study make {gold} {pred} -o {out}.study",
}
"""These hold their input whole, so they run on at most one test set."""
FIT = "repair fit {gold} {other} -o {repairer}"
FUNCTIONS = {
    "score": "nermend.score(gold, pred)",
    "analyze": "nermend.analyze(tokens, gold, pred)",
    "to_documents, to_tags": "nermend.to_tags(nermend.to_documents(tokens, gold))",
    "repair_tags": "nermend.repair_tags(None, tokens, pred)",
    "fit_repairer": "nermend.fit_repairer(tokens, gold, pred)",
    "metrics.f1_score": "nermend.metrics.f1_score(gold, pred)",
    "score(texts=)": "nermend.score(spans, spans, texts=texts)",
    "compare": "nermend.compare(tokens, gold, {'a': pred, 'b': gold})",
    "find_label_errors": "nermend.find_label_errors(tokens, gold, pred)",
    "load_tagger": "nermend.load_tagger(hmm)(texts)",
    "explain_tagger": "nermend.explain_tagger(hmm, tokens, gold)",
    "load_repairer": "nermend.load_repairer()(texts, spans)",
}
CALL = """
import json, sys, time, nermend, nermend.metrics
tokens, gold, pred, texts, spans, hmm = json.load(open(sys.argv[1]))
exec(sys.argv[2].partition("(")[0])
start = time.process_time()
exec(sys.argv[2])
print(time.process_time() - start)
"""


class Bench:
    """A size is a number of copies of a test set, or 0 for one sentence."""

    def __init__(self, data: Path, folder: Path, against: str, match: str) -> None:
        self.data, self.folder, self.wants = data, folder, re.compile(match).search
        self.sources = unpack_release(against, folder), ROOT / "src"
        for source in self.sources:
            cost_of("-m", "compileall", "-q", source)
        self.taggings, self.file = cache(self._taggings), cache(self._file)

    def _taggings(self, language: str) -> dict[str, Sequence[Document]]:
        """Two HMMs' outputs or, in English, two official systems'."""
        train, test = (self.data / name for name in CORPORA[language])
        train_file("hmm", train, hmm := self.folder / f"{language}.hmm")
        tag_file(hmm, test, own := self.folder / f"{language}.own.conll")
        outputs = [self.data / f"system_outputs/conll2003/{x}/eng.testb" for x in ("florian", "wu")]
        if language != "English":
            half = self.folder / f"{language}.half.conll"
            half.write_text(as_columns(read(train)[::2]), "utf-8")
            train_file("hmm", half, half.with_suffix(".hmm"))
            tag_file(half.with_suffix(".hmm"), test, other := own.with_suffix(".bio"))
            outputs = [own, other]
        first, second = (read_pair(test, each) for each in outputs)
        return {"gold": first.gold, "pred": first.predicted, "other": second.predicted}

    def sized(self, language: str, side: str, size: int) -> Sequence[Document]:
        documents = self.taggings(language)[side]
        return [*documents] * size or [Document(documents[0].sentences[2:3])]

    def _file(self, language: str, side: str, size: int, family: str) -> Path:
        to, ending = FORMATS[family]
        path = self.folder / f"{language}.{side}.{size}.{to}{ending}"
        if family == "columns":
            text = as_columns(self.sized(language, side, min(size, 1)))
            path.write_text(text * max(size, 1), "utf-8")
        else:
            drop = ["documents"] if family == "brat" else []
            convert(self.file(language, side, size, "columns"), path, to=to, drop=drop)
        return path

    def words(
        self, command: str, language: str, size: int, family: str, pred: str = ""
    ) -> list[str]:
        sides = (side for side in ("gold", "pred", "other") if f"{{{side}}}" in command)
        kinds = {"gold": family, "pred": pred or family, "other": pred or family}
        names = {side: self.file(language, side, size, kinds[side]) for side in sides}
        names |= {"hmm": self.folder / f"{language}.hmm", "out": self.folder / "out"}
        names |= {"repairer": self.folder / "{source}.repairer", "ending": FORMATS[family][1]}
        return ["-m", "nermend", *(word.format_map(names) for word in command.split())]

    def both(self, words: Sequence[str], rounds: int = 1) -> list[Cost | None]:
        """The best cost of each release; None where one refuses."""
        costs: list[list[Cost]] = [[], []]
        for at, source in [*enumerate(self.sources)] * rounds:
            os.environ["PYTHONPATH"] = str(source)
            shutil.rmtree(self.folder / "out.study", ignore_errors=True)  # it replaces no study
            with suppress(ChildProcessError):
                costs[at].append(cost_of(*(word.replace("{source}", str(at)) for word in words)))
        return [min(each, key=lambda cost: cost.cpu_seconds, default=None) for each in costs]


def cell(old: float | None, new: float | None) -> str:
    return "" if new is None else f"{new:.2g} s" + (f" ({old / new:.1f}×)" if old and new else "")


def cpu_cell(costs: Sequence[Cost | None]) -> str:
    return cell(*(cost and cost.cpu_seconds for cost in costs))


def headline(bench: Bench, _: Sequence[int]) -> None:
    """Ten copies of eng.testb, the best of three runs. Scores and outputs must be the same."""
    jobs = {
        "`score`, columns": (ON_EVERY_FORMAT["score"], "columns"),
        "`score`, JSON Lines with tokens and tags": (ON_EVERY_FORMAT["score"], "JSON tags"),
        "`score`, columns against spans": (ON_EVERY_FORMAT["score"], "columns", "JSON spans"),
        "`score`, spans against spans": (ON_EVERY_FORMAT["score"], "JSON spans"),
        "`analyze`": (ON_EVERY_FORMAT["analyze"], "columns"),
        "`compare` of two": (ON_EVERY_FORMAT["compare"], "columns"),
        "`convert` to tokens and tags": (ON_EVERY_FORMAT["convert"], "columns"),
        "`convert` to an N-best file": ("convert {gold} {out}.jsonl", "columns"),
    }

    def row(name: str, command: str, *families: str) -> list[str]:
        old, new = bench.both(bench.words(command, "English", 10, *families), 3)
        figures = [re.findall(r"[\d.]*\d", each.printed) for each in (old, new)]
        if not set(figures[0]) <= set(figures[1]):
            sys.exit(f"{name} prints other figures:\n{old.printed}\n{new.printed}")
        seconds = old.cpu_seconds, new.cpu_seconds, old.cpu_seconds / new.cpu_seconds
        return [name, *(f"{each:.2f}" for each in seconds)]

    headings = "work", "seconds before", "now", "times as fast"
    print_table(headings, (row(name, *job) for name, job in jobs.items()))


def seqeval(bench: Bench, _: Sequence[int]) -> None:
    """Lists of tags for ten copies of eng.testb, in one process, the best of five calls."""
    from seqeval import metrics as peer

    lists = [to_tags(bench.sized("English", side, 10)) for side in ("gold", "pred")]
    lists = json.loads(json.dumps(lists))  # no two tags are one object

    def best(function: Callable[..., object]) -> tuple[float, object]:
        seconds = []
        for _ in range(5):
            start, result = time.process_time(), function(*lists)
            seconds.append(time.process_time() - start)
        return min(seconds), round(result, 12) if isinstance(result, float) else result

    rows = []
    for name, ours, theirs in (
        ("`nermend.score`", lambda *sides: score(*sides).overall.f1, peer.f1_score),
        ("`f1_score`", metrics.f1_score, peer.f1_score),
        ("`classification_report`", metrics.classification_report, peer.classification_report),
    ):
        (new, result), (old, wanted) = best(ours), best(theirs)
        if result != wanted:
            sys.exit(f"{name} gives {result}, and seqeval {wanted}")
        rows.append([name, f"{old:.2f}", f"{new:.3f}", f"{old / new:.1f}"])
    print_table(("function", "seconds, seqeval", "nermend", "times as fast"), rows)


def commands(bench: Bench, sizes: Sequence[int]) -> None:
    """Seconds now, and how many times as fast as before. A blank is a refusal."""

    def rows() -> Iterator[list[str]]:
        for language in CORPORA:
            if any(bench.wants(f"repair apply {family} {language}") for family in FORMATS):
                bench.both(bench.words(FIT, language, 1, "columns"))
            for name, command in (ON_EVERY_FORMAT | ON_COLUMNS).items():
                for family in FORMATS if name in ON_EVERY_FORMAT else ["columns"]:
                    if not bench.wants(f"{name} {family} {language}"):
                        continue
                    fitting = [n for n in sizes if n <= 1 or name in ON_EVERY_FORMAT]
                    runs = (bench.both(bench.words(command, language, n, family)) for n in fitting)
                    yield [f"`{name}`", family, language, *map(cpu_cell, runs)]

    print_table(("command", "format", "language", *map(size_name, sizes)), rows())


def functions(bench: Bench, sizes: Sequence[int]) -> None:
    """Seconds for one call, and how many times as fast as before, if the function is that old."""

    @cache
    def lists(language: str, size: int) -> str:
        gold, pred = (bench.sized(language, side, size) for side in ("gold", "pred"))
        tokens = [sentence.tokens for sentence in sentences_of(gold)]
        lines = bench.file(language, "pred", size, "JSON spans").read_text("utf-8").splitlines()
        texts, spans = zip(
            *((e["text"], e["entities"]) for e in map(json.loads, lines)), strict=True
        )
        given = tokens, to_tags(gold), to_tags(pred), texts, spans, f"{bench.folder}/{language}.hmm"
        (path := bench.folder / f"{language}.{size}.json").write_text(json.dumps(given))
        return str(path)

    def timed(call: str, language: str, size: int) -> str:
        costs = bench.both(["-c", CALL, lists(language, size), call])
        return cell(*(cost and float(cost.printed) for cost in costs))

    slow = "fit_repairer", "find_label_errors", "explain_tagger"
    rows = (
        [
            f"`{name}`",
            language,
            *(timed(call, language, n) for n in sizes if n <= 1 or name not in slow),
        ]
        for language in CORPORA
        for name, call in FUNCTIONS.items()
        if bench.wants(f"{name} {language}")
    )
    print_table(("function", "language", *map(size_name, sizes)), rows)


def jobs(bench: Bench, _: Sequence[int]) -> None:
    """Wall seconds in one process and with ``--jobs 2``. Both must give the same bytes."""
    bench.both(bench.words(FIT, "English", 1, "columns"))

    def row(name: str, family: str, size: int) -> list[object]:
        words = bench.words(ON_EVERY_FORMAT[name], "English", size, family)
        run, results, seconds = (
            partial(cost_of, *(w.replace("{source}", "1") for w in words)),
            [],
            [],
        )
        for count in (1, 2):
            seconds.append((cost := run("--jobs", count)).seconds)
            results.append((cost.printed, [f.read_bytes() for f in bench.folder.glob("out.*l")]))
        if results[0] != results[1]:
            sys.exit(f"{name} gives other bytes with two jobs")
        return [
            f"`{name}`",
            family,
            size,
            *(f"{x:.1f}" for x in (*seconds, seconds[0] / seconds[1])),
        ]

    cases = [("score", family, 50) for family in ("columns", "JSON tags", "JSON spans")]
    cases += [("analyze", "columns", 50), ("analyze", "JSON spans", 10), ("convert", "columns", 50)]
    cases += [("tag", "columns", 10), ("repair apply", "columns", 10)]
    headings = "command", "format", "copies", "one job", "two jobs", "times as fast"
    print_table(headings, (row(*case) for case in cases))


def size_name(size: int) -> str:
    return {0: "one sentence", 1: "one test set"}.get(size, f"{size} test sets")


def main() -> None:
    parts = {part.__name__: part for part in (headline, seqeval, jobs, commands, functions)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="default: every part")
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 1, 100], help="0: a sentence")
    parser.add_argument("--against", default=RELEASE, help="a commit; default: release 0.3.0")
    parser.add_argument("--match", default="", help="a pattern, such as 'score JSON.* English'")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OMP_NUM_THREADS"] = "1"
    with TemporaryDirectory() as folder:
        bench = Bench(options.data, Path(folder), options.against, options.match)
        for name in options.only or parts:
            print(f"{name}: {parts[name].__doc__}\n")
            parts[name](bench, sorted(options.sizes))


if __name__ == "__main__":
    main()
