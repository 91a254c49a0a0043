"""`tag spacy:` beside spaCy itself on the same tokens, as whole processes.

`spacy:en_core_web_sm` on the 3,453 sentences of `eng.testb`, on one AMD EPYC core.

| process | CPU seconds | `tag` ÷ this | sentences with other entities |
|---|---|---|---|
| `tag` | 8.0 | 1.00 | 0 |
| spaCy, whole | 10.3 | 0.78 | 0 |
| spaCy, `tok2vec`, `parser` and `ner` | 9.1 | 0.88 | 0 |
| spaCy, `ner` alone | 7.0 | 1.15 | 9 |
"""

import tempfile
from pathlib import Path

from common import ENGLISH, arguments, cost_of, print_table
from nermend.core import sentences_of
from nermend.formats import read

PEER = """
import sys, spacy
from spacy.tokens import Doc
name, path, output, *kept = sys.argv[1:]
nlp = spacy.load(name, enable=kept) if kept else spacy.load(name)
texts = (line.split() for line in open(path, encoding="utf-8"))
docs = (Doc(nlp.vocab, words, [True] * (len(words) - 1) + [False]) for words in texts)
with open(output, "w", encoding="utf-8") as stream:
    for doc in nlp.pipe(docs):
        print([(each.start, each.end, each.label_) for each in doc.ents], file=stream)
"""
PARTS = {
    "spaCy, whole": (),
    "spaCy, `tok2vec`, `parser` and `ner`": ("tok2vec", "parser", "ner"),
    "spaCy, `ner` alone": ("ner",),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pipeline", default="en_core_web_sm")
    parser.add_argument("--file", default=ENGLISH[2], help="in the data folder")
    options = parser.parse_args()
    name, test = options.pipeline, options.data / options.file
    with tempfile.TemporaryDirectory() as scratch:
        text, output = Path(scratch, "text"), Path(scratch, "out.conll")
        text.write_text("".join(" ".join(s.tokens) + "\n" for s in sentences_of(read(test))))
        ours = cost_of("-m", "nermend", "tag", f"spacy:{name}", test, "-o", output).cpu_seconds
        wanted = [
            str([(each.start, each.end, each.label) for each in sentence.spans])
            for sentence in sentences_of(read(output))
        ]
        rows = [("`tag`", f"{ours:.1f}", "1.00", 0)]
        for row, kept in PARTS.items():
            seconds = cost_of("-c", PEER, name, text, output, *kept).cpu_seconds
            found = output.read_text("utf-8").splitlines()
            others = sum(a != b for a, b in zip(wanted, found, strict=True))
            rows.append((row, f"{seconds:.1f}", f"{ours / seconds:.2f}", others))
    print_table(("process", "CPU seconds", "`tag` ÷ this", "sentences with other entities"), rows)


if __name__ == "__main__":
    main()
