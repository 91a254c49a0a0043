"""`tag hf:` beside ONNX Runtime with dynamic 8-bit weights, as whole processes on one core."""

EXPORT = """
import sys, torch, transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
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
optimize_model(f"{folder}/float.onnx", opt_level=0).save_model_to_file(f"{folder}/fused.onnx")
quantize_dynamic(
    f"{folder}/fused.onnx", f"{folder}/model.onnx", weight_type=QuantType.QInt8,
    reduce_range=bool(int(__import__("os").environ.get("PEER_7_BITS", 0))),
    extra_options={"DefaultTensorType": 1},
)
"""
PEER = """
import json, sys, numpy, onnxruntime, tokenizers
folder, path, output, size = *sys.argv[1:4], int(sys.argv[4])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options)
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
