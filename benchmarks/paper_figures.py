"""The published figures of Agarwal, Yang, Wallace and Nenkova, "Interpretability Analysis for
Named Entity Recognition to Understand System Predictions and How They Can Improve"."""


def _by_panel(*figures: object) -> dict[str, object]:
    return dict(zip(("CoNLL", "WikiGold", "MUC-6"), figures, strict=True))


# Precision, recall and F1 on each test set.
_TABLE_1 = {
    "bilstm-crf": (90.7, 91.3, 91.0, 66.6, 60.8, 63.6, 90.1, 91.8, 90.9),
    "lookup": (84.1, 56.6, 67.7, 66.3, 28.5, 39.8, 81.4, 54.4, 65.2),
    "logreg": (80.2, 74.3, 77.2, 58.8, 48.9, 53.4, 75.1, 71.7, 73.4),
    "crf-fixed": (67.9, 63.4, 65.6, 53.7, 37.6, 44.2, 74.1, 68.1, 70.9),
    "crf-tuned": (80.8, 77.3, 79.0, 63.3, 45.8, 53.1, 82.1, 77.0, 79.5),
    "context-fw": (71.3, 39.4, 50.8, 53.3, 19.3, 28.4, 71.9, 58.9, 64.7),
    "context-bw": (69.5, 47.7, 56.6, 46.6, 21.7, 29.6, 74.0, 49.4, 59.2),
    "context-bi": (70.1, 52.1, 59.8, 51.2, 21.4, 30.2, 66.4, 56.5, 61.1),
    "transformer": (91.9, 93.1, 92.5, 75.4, 75.1, 75.2, 96.1, 97.2, 96.7),
    "transformer-word": (80.0, 80.5, 80.3, 61.6, 54.8, 58.0, 77.9, 75.3, 76.5),
    "masked": (43.1, 64.1, 51.6, 39.7, 76.2, 52.2, 75.6, 71.6, 73.5),
}
TYPED = {kind: _by_panel(*row[2::3]) for kind, row in _TABLE_1.items()}
RATIOS = {
    kind: _by_panel(*map("{} / {}".format, row[::3], row[1::3])) for kind, row in _TABLE_1.items()
}

# Table 8.
UNTYPED = {
    "bilstm-crf": _by_panel(96.5, 82.8, 95.4),
    "lookup": _by_panel(77.4, 56.1, 75.0),
    "logreg": _by_panel(90.2, 81.6, 85.5),
    "crf-fixed": _by_panel(80.3, 67.2, 80.0),
    "crf-tuned": _by_panel(89.9, 74.4, 88.4),
    "context-fw": _by_panel(56.1, 35.0, 69.0),
    "context-bw": _by_panel(62.3, 39.5, 61.4),
    "context-bi": _by_panel(66.5, 38.2, 66.3),
    "transformer": _by_panel(97.7, 88.1, 97.7),
    "transformer-word": _by_panel(95.1, 87.6, 91.5),
    "masked": _by_panel(60.1, 62.7, 75.5),
}

# Table 2: the context's gate and the word's.
GATES = {
    "name, right": (0.906, 0.831),
    "name, wrong": (0.906, 0.651),
    "no name, right": (0.613, 0.897),
    "no name, wrong": (0.900, 0.613),
}

# Table 3's honorifics and sports scores, and section 4.1's name tokens seen in training.
PATTERNS = {
    "CoNLL train": (2.74, 25.89),
    "CoNLL dev": (2.19, 22.13),
    "CoNLL": (2.59, 32.37, 64.60),
    "WikiGold": (4.65, 0.0, 41.55),
    "MUC-6 train": (27.46, 0.0),
    "MUC-6": (35.08, 0.0, 64.08),
}

# Tables 6 and 7: an oracle's members, the system that it is set against, and its F1.
ORACLES = {
    ("context-fw", "context-bw"): ("context-bi", _by_panel(75.3, 49.3, 85.3)),
    ("context-fw", "context-bw", "crf-tuned"): ("bilstm-crf", _by_panel(92.2, 72.4, 94.9)),
    ("bilstm-crf", "context-fw", "context-bw", "crf-tuned"): (
        "bilstm-crf",
        _by_panel(95.1, 76.8, 96.1),
    ),
    ("transformer-word", "masked"): ("transformer", _by_panel(92.5, 86.8, 93.7)),
    ("transformer", "transformer-word", "masked"): ("transformer", _by_panel(96.5, 90.1, 98.5)),
    ("context-bi", "masked"): ("context-bi", _by_panel(83.7, 79.0, 84.6)),
}

# Section 4.4: Sample-C and Sample-I.
SAMPLES = {"CoNLL": (71.5, 53.22)}

# Table 9.
TYPES = "PER", "ORG", "LOC", "MISC", "O"
CONFUSION = _by_panel(
    [
        (2709, 33, 15, 5, 11),
        (8, 2320, 86, 47, 35),
        (6, 72, 1789, 39, 19),
        (10, 77, 25, 736, 70),
        (18, 81, 22, 126, 38076),
    ],
    [
        (1509, 14, 13, 6, 92),
        (50, 1362, 200, 192, 154),
        (14, 141, 1013, 39, 240),
        (22, 74, 61, 944, 291),
        (51, 154, 230, 312, 31827),
    ],
    [
        (584, 4, 1, 0, 1),
        (6, 830, 5, 0, 22),
        (0, 0, 105, 0, 4),
        (0, 0, 0, 0, 0),
        (3, 41, 1, 0, 12498),
    ],
)
