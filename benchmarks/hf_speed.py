"""`tag hf:` beside ONNX Runtime with dynamic 8-bit weights, as whole processes on one core.

The peer is ONNX Runtime 1.32 with dynamic 8-bit weights and batches of 8, sorted by length. It
imports neither torch nor transformers, and its export is not counted. It is faster still without
its fused normalisation and GELU. Times vary by about 3% between runs.

Both spend most of their time in the same 8-bit products. The peer starts sooner, so it leads on
shorter texts. `--model`, `--file` and `--step` choose another model and text.
"""

import os
import shutil
import tempfile
from operator import eq
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from common import ENGLISH, Cost, arguments, cost_of, print_table
from nermend.core import Document, sentences_of
from nermend.core.display import percent
from nermend.formats import Scheme, read
from nermend.formats.columns.writing import as_columns
from nermend.formats.tags import to_tags
from nermend.scoring import score

EXPORT = """
import sys, torch, transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
name, folder = sys.argv[1:]
model = transformers.AutoModelForTokenClassification.from_pretrained(
    name, attn_implementation="eager"
)
model.config.save_pretrained(folder)
transformers.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
names, ids = ["input_ids", "attention_mask"], torch.full((2, 8), 5)
mask = (torch.arange(8) < torch.tensor([[8], [5]])).long()
torch.onnx.export(
    model, (ids, mask), f"{folder}/float.onnx", input_names=names, output_names=["logits"],
    dynamic_axes={each: {0: "batch", 1: "pieces"} for each in [*names, "logits"]}, dynamo=False,
)
quantize_dynamic(f"{folder}/float.onnx", f"{folder}/model.onnx", weight_type=QuantType.QInt8)
"""
PEER = """
import json, sys, numpy, onnxruntime, tokenizers
folder, size, path, output, *off = sys.argv[1:]
size = int(size)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options, disabled_optimizers=off)
labels = json.load(open(f"{folder}/config.json"))["id2label"]
tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
tokenizer.no_padding()
tokenizer.enable_truncation(512)
texts = [line.split() for line in open(path, encoding="utf-8")]
encoded = tokenizer.encode_batch(texts, is_pretokenized=True)
order = sorted(range(len(texts)), key=lambda at: len(encoded[at]))
tags = [["O"] * len(words) for words in texts]
for start in range(0, len(order), size):
    batch = order[start : start + size]
    ids, mask = numpy.zeros((2, len(batch), len(encoded[batch[-1]])), "int64")
    for row, at in enumerate(batch):
        ids[row, : len(encoded[at])], mask[row, : len(encoded[at])] = encoded[at].ids, 1
    (logits,) = session.run(None, {"input_ids": ids, "attention_mask": mask})
    for at, best in zip(batch, logits.argmax(-1).tolist()):
        for word, label in reversed(list(zip(encoded[at].word_ids, best))):
            if word is not None:
                tags[at][word] = labels[str(label)]
with open(output, "w", encoding="utf-8") as stream:
    for words, own in zip(texts, tags):
        stream.writelines([*(f"{word}\\t{tag}\\n" for word, tag in zip(words, own)), "\\n"])
"""
"""It imports neither torch nor transformers, which would cost it three seconds."""
SLOW_FUSIONS = "SkipLayerNormFusion", "BiasGeluFusion"
COLD, WARM, EXACT = "`tag`, first run", "`tag`", "`tag --exact`"


def labels(path: Path) -> list[object]:
    sentences = sentences_of(read(path))
    return [tag for s in sentences for tag in to_tags(s.spans, len(s.tokens), Scheme.BIO)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", default="dslim/distilbert-NER")
    parser.add_argument("--file", default=ENGLISH[2], help="in the data folder")
    parser.add_argument("--step", type=int, default=1, help="take every Nth sentence")
    parser.add_argument("--batch-size", type=int, default=8, help="the peer's")
    parser.add_argument("--rounds", type=int, default=2, help="the quickest is shown")
    options = parser.parse_args()
    sentences = tuple(sentences_of(read(options.data / options.file)))[:: options.step]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache")
        os.environ.update(HF_HOME=HF_HOME, XDG_CACHE_HOME=str(cache))
        os.environ.update(OMP_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")
        cost_of("-c", EXPORT, options.model, scratch)
        gold, text = Path(scratch, "gold.conll"), Path(scratch, "text")
        tag = "-m", "nermend", "tag", f"hf:{options.model}", gold, "-o", None
        peer = "-c", PEER, scratch, options.batch_size, text, None
        jobs = {
            EXACT: (*tag, "--exact"),
            COLD: tag,
            WARM: tag,
            "ONNX Runtime": peer,
            "ONNX Runtime, two fusions off": (*peer, *SLOW_FUSIONS),
        }
        outputs = {name: Path(scratch, f"{number}.conll") for number, name in enumerate(jobs)}

        def costs(count: int | None) -> dict[str, Cost]:
            gold.write_text(as_columns([Document(sentences[:count])]), "utf-8")
            text.write_text("".join(" ".join(s.tokens) + "\n" for s in sentences[:count]), "utf-8")
            shutil.rmtree(cache, ignore_errors=True)
            found: dict[str, list[Cost]] = {name: [] for name in jobs}
            for name in [*jobs, *[*jobs][2:] * (options.rounds - 1)]:
                found[name].append(cost_of(*(word or outputs[name] for word in jobs[name])))
            return {name: min(each, key=lambda x: x.cpu_seconds) for name, each in found.items()}

        one, whole = costs(1), costs(None)
        assert outputs[COLD].read_bytes() == outputs[WARM].read_bytes()
        wanted, rows = labels(outputs[EXACT]), []
        for name, cost in whole.items():
            same = sum(map(eq, wanted, labels(outputs[name]))) / len(wanted)
            seconds, ours = cost.cpu_seconds, whole[WARM].cpu_seconds
            f1 = percent(score(read(gold), read(outputs[name])).overall.f1)
            rest = f"{100 * same:.2f}", f"{cost.megabytes:.0f}", f"{one[name].cpu_seconds:.1f}"
            rows.append((name, f"{seconds:.1f}", f"{seconds / ours:.2f}", f1, *rest))
    print(f"{len(sentences):,} sentences, {len(wanted):,} tokens")
    headings = "process", "CPU seconds", "× `tag`", "F1", "% of labels as `--exact`", "peak MB"
    print_table((*headings, "seconds for one sentence"), rows)


if __name__ == "__main__":
    main()
