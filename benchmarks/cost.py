"""Time and peak memory of repair, beside an earlier release in the same run. Linux only.

The earlier release is taken from the repository's history, and runs on the same libraries.
"""

import os
import tempfile
from pathlib import Path

from common import RELEASE, ROOT, arguments, cost_of, print_table, unpack_release
from nermend.formats.columns.writing import as_columns
from nermend.scoring import read_pair

ONE_SENTENCE = """
import sys, time
from nermend.core import Document, sentences_of
from nermend.formats import read
from nermend.repair import load

repairer, sentences = load(sys.argv[1]), list(sentences_of(read(sys.argv[2])))[:3453]
repairer.apply([Document(sentences[:1])])
start = time.process_time()
for sentence in sentences:
    repairer.apply([Document((sentence,))])
print(1000 * (time.process_time() - start) / len(sentences))
"""


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--against", default=RELEASE, help="a commit; default: release 0.3.0")
    options = parser.parse_args()
    corpus, system = options.data / "conll2003", options.data / "system_outputs/conll2003/florian"
    dev, test = ((corpus / split, system / split) for split in ("eng.testa", "eng.testb"))
    train = "--train", corpus / "eng.train"
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        folder, once, more, out = (
            Path(scratch, x) for x in ("r", "1.conll", "10.conll", "out.conll")
        )
        once.write_text(tagged := as_columns(read_pair(*test).predicted), "utf-8")
        more.write_text(tagged * 10, "utf-8")
        jobs = {
            "`repair fit --train`": ("repair", "fit", *dev, *train, "-o", folder),
            "`repair apply`": ("repair", "apply", folder, once, "-o", out),
            "`repair apply`, ten times the text": ("repair", "apply", folder, more, "-o", out),
            "`report --train`": ("report", *test, *train, "-o", out.with_suffix(".html")),
        }
        costs, latencies = [], []
        for source in (unpack_release(options.against, scratch), ROOT / "src"):
            os.environ["PYTHONPATH"] = str(source)
            cost_of("-m", "compileall", "-q", source)
            costs.append([cost_of("-m", "nermend", *words) for words in jobs.values()])
            latencies.append(float(cost_of("-c", ONE_SENTENCE, folder, once).printed))

    def cells(old: float, new: float) -> list[str]:
        return [f"{old:.1f}", f"{new:.1f}", f"{old / new:.1f}"]

    rows = [
        [
            name,
            *cells(old.cpu_seconds, new.cpu_seconds),
            f"{old.megabytes:.0f}",
            f"{new.megabytes:.0f}",
        ]
        for name, old, new in zip(jobs, *costs, strict=True)
    ]
    rows.append(["one sentence in Python, in ms", *cells(*latencies), "", ""])
    print_table(("work", "seconds before", "now", "times as fast", "MB before", "now"), rows)


if __name__ == "__main__":
    main()
