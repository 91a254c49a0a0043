"""What explain costs at its defaults on a Hugging Face model, beside tagging the same text once.

`explain` at its defaults with `--train`, beside `tag`, for `hf:dslim/bert-base-NER`. Opening the
model is left out of both. Each name needs a copy of its sentence, so denser text costs more.

| text | names | CPU seconds to tag | to explain | ratio |
|---|---|---|---|---|
| `eng.testb` | 5,648 | 18.1 | 66.1 | 3.6 |
| each tenth document | 754 | 2.1 | 10.3 | 5.0 |

This model gets 86% of its right names from the word alone, and 19% from the context. On each tenth
document, swapping every name gives the same diagnosis, and three shares within the sample's
intervals.
That is checked by `--step 10 --check`.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from common import ENGLISH, arguments, print_table
from nermend.core.workers import collect_rarely
from nermend.formats import read
from nermend.formats.columns.writing import as_columns
from nermend.live import explain_file, load_tagger, tag_file


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tagger", default="hf:dslim/bert-base-NER")
    parser.add_argument("--step", type=int, default=1, help="take every Nth document")
    parser.add_argument("--file", default=ENGLISH[2], help="in the data folder")
    parser.add_argument("--check", action="store_true", help="then swap every name, to compare")
    options = parser.parse_args()
    collect_rarely()  # as the command does
    documents = read(options.data / options.file)[:: options.step]
    tagger = load_tagger(options.tagger)  # left out of both times, as it would flatter the ratio
    tagger("Some of it opens on first use.")
    with TemporaryDirectory() as folder:
        gold = Path(folder, "gold.conll")
        gold.write_text(as_columns(documents), "utf-8")
        start = time.process_time()
        tag_file(tagger, gold, Path(folder, "tagged.conll"))
        middle = time.process_time()
        result = explain_file(tagger, gold, train=options.data / ENGLISH[0])
        tagging, explaining = middle - start, time.process_time() - middle
        ratio = f"{explaining / tagging:.1f}"
        row = result.total, f"{tagging:.1f}", f"{explaining:.1f}", ratio
        print_table(["names", "CPU seconds to tag", "to explain", "ratio"], [row])
        print(*result.findings, sep="\n")
        if options.check:
            whole = explain_file(tagger, gold, train=options.data / ENGLISH[0], swaps=1)
            print("\nWith --swaps 1:", *whole.findings, sep="\n")


if __name__ == "__main__":
    main()
