"""Time and peak memory of repair and the HMM, beside seqeval on the same output. Linux only."""

import tempfile
from pathlib import Path

from common import arguments, measure, print_table
from nermend.formats.rows.writing import as_columns
from nermend.scoring import read_pair
from peers import SEQEVAL


def main() -> None:
    data = arguments(__doc__).parse_args().data
    corpus, system = data / "conll2003", data / "system_outputs/conll2003/florian"
    dev, test = ((corpus / split, system / split) for split in ("eng.testa", "eng.testb"))
    train = "--train", corpus / "eng.train"
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = (Path(scratch, name) for name in ("repairer", "out.txt"))
        both, lists, more = (Path(scratch, name) for name in ("hmm", "lists.jsonl", "more.conll"))
        tagged = as_columns(read_pair(*test).predicted)
        more.write_text(tagged * 10, "utf-8")
        jobs = {
            "repair fit --train": ("repair", "fit", *dev, *train, "-o", folder),
            "repair apply": ("repair", "apply", folder, test[1], "--text", test[0], "-o", out),
            "repair apply, ten times the text": ("repair", "apply", folder, more, "-o", out),
            "repair fit --system hmm": ("repair", "fit", train[1], "--system", "hmm", "-o", both),
            "tag, with that folder": ("tag", both, test[0], "-o", out),
            "train hmm": ("train", "hmm", train[1], "-o", both.with_name("plain")),
            "tag --nbest 30": ("tag", both.with_name("plain"), test[0], "-o", lists, "--nbest", 30),
            "repair apply, on those lists": ("repair", "apply", both, lists, "-o", out),
        }
        costs = {"seqeval": measure("-c", SEQEVAL, *test)}
        for name, words in jobs.items():
            command, comma, rest = name.partition(",")
            costs[f"`{command}`{comma}{rest}"] = measure("-m", "nermend", *words)
    peer_time, peer_memory = costs["seqeval"]
    rows = (
        (name, f"{took:.1f}", f"{took / peer_time:.1f}", f"{peak:.0f}", f"{peak / peer_memory:.1f}")
        for name, (took, peak) in costs.items()
    )
    print_table(("command", "seconds", "× seqeval", "peak MB", "× seqeval"), rows)


if __name__ == "__main__":
    main()
