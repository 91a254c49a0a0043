"""A Hugging Face model on eng.testb: `tag` beside the transformers pipeline, as whole processes."""

import tempfile
from pathlib import Path

from common import arguments, measure, print_table
from nermend.core import sentences_of
from nermend.core.display import percent
from nermend.formats import Scheme, read
from nermend.formats.schemes import to_tags
from nermend.scoring import score

BATCH_SIZES = (2, 4, 8, 16, 32, 64)
PIPELINE = """
import sys
from transformers import pipeline
model, path, size = sys.argv[1:]
options = {} if size == "default" else {"batch_size": int(size)}
pipeline("ner", model=model)(open(path, encoding="utf-8").read().splitlines(), **options)
"""


def labels(path: Path) -> list[object]:
    sentences = sentences_of(read(path))
    return [tag for s in sentences for tag in to_tags(s.spans, len(s.tokens), Scheme.BIO)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="dslim/bert-base-NER")
    parser.add_argument("--batch-size", type=int, action="append", help="default: 2 to 64")
    options = parser.parse_args()
    test = options.data / "conll2003/eng.testb"
    gold = read(test)
    with tempfile.TemporaryDirectory() as scratch:
        text, quick, exact = (Path(scratch, name) for name in ("a.txt", "q.conll", "e.conll"))
        tag = "-m", "nermend", "tag", f"hf:{options.model}"
        text.write_text("Fetch the model first.\n")
        measure(*tag, text, "-o", quick)
        text.write_text("".join(" ".join(s.tokens) + "\n" for s in sentences_of(gold)), "utf-8")
        jobs = {
            "`tag`": (*tag, test, "-o", quick),
            "`tag --exact`": (*tag, test, "-o", exact, "--exact"),
            "pipeline": ("-c", PIPELINE, options.model, text, "default"),
        }
        for size in options.batch_size or BATCH_SIZES:
            jobs[f"pipeline, batches of {size}"] = "-c", PIPELINE, options.model, text, size
        costs = {name: measure(*words) for name, words in jobs.items()}
        ours = costs["`tag`"][0]
        rows = (
            (name, f"{s:.0f}", f"{s / ours:.1f}", f"{mb:.0f}") for name, (s, mb) in costs.items()
        )
        print_table(("process", "seconds", "× `tag`", "peak MB"), rows)
        same = [a == b for a, b in zip(labels(quick), labels(exact), strict=True)]
        scores = (percent(score(gold, read(path)).overall.f1) for path in (quick, exact))
        print("F1 {}; with --exact {}".format(*scores))
        print(f"{sum(same):,} of {len(same):,} word labels are the same")


if __name__ == "__main__":
    main()
