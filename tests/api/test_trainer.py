"""``compute_metrics`` in a real Trainer."""

import numpy as np
import pytest
import seqeval.metrics

import nermend
from nermend.core import InputError

transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ({}, {}),
        ({"batch_eval_metrics": True}, {}),
        ({"eval_do_concat_batches": False}, {}),
        ({}, {"preprocess_logits_for_metrics": lambda logits, _: logits[0].argmax(-1)}),
    ],
)
def test_a_trainer_scores_as_seqeval_does(tmp_path, arguments, options):
    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8, "vocab_size": 30}
    config = transformers.BertConfig(
        num_hidden_layers=1, id2label=dict(enumerate(LABELS)), output_hidden_states=True, **sizes
    )
    model = transformers.BertForTokenClassification(config).eval()
    rng = np.random.default_rng(0)
    pieces, gold = rng.integers(1, 30, (20, 12)), rng.choice([-100, *range(5)], (20, 12))
    trainer = transformers.Trainer(
        model,
        transformers.TrainingArguments(tmp_path, use_cpu=True, disable_tqdm=True, **arguments),
        compute_metrics=nermend.compute_metrics(model.config.id2label),
        **options,
    )
    rows = [
        {"input_ids": a.tolist(), "labels": b.tolist()} for a, b in zip(pieces, gold, strict=True)
    ]
    trainer.evaluate(rows[:3])  # nothing of it may be left over
    found = trainer.evaluate(rows)

    given = model(**trainer.data_collator(rows)).logits.argmax(-1).numpy()
    tags = [
        [[LABELS[n] for n in row[truth >= 0]] for row, truth in zip(side, gold, strict=True)]
        for side in (gold, given)
    ]
    report = seqeval.metrics.classification_report(*tags, output_dict=True, zero_division=0)
    assert 0 < found["eval_f1"] == pytest.approx(report["micro avg"]["f1-score"])
    assert found["eval_PER_recall"] == pytest.approx(report["PER"]["recall"])
    assert found["eval_accuracy"] == pytest.approx(seqeval.metrics.accuracy_score(*tags))


def test_labels_that_cannot_be_right_are_refused():
    prediction = transformers.EvalPrediction(np.zeros((1, 2, 3)), np.zeros((1, 2), dtype=int))
    with pytest.raises(InputError, match="has 3 labels, and 5"):
        nermend.compute_metrics(LABELS)(prediction)
    with pytest.raises(InputError, match="LABEL_0"):
        nermend.compute_metrics({0: "LABEL_0", 1: "LABEL_1"})
    with pytest.raises(InputError, match=r"compute_metrics\(model.config.id2label\)"):
        nermend.compute_metrics(prediction)


@pytest.mark.parametrize(
    "special", ["[PAD]", "<pad>", "PAD", "[CLS]", "[SEP]", "</s>", "X", "START"]
)
@pytest.mark.parametrize("strict", [False, True])
def test_a_special_label_is_skipped_in_the_gold_and_is_no_entity_when_predicted(special, strict):
    labels = [special, *LABELS]
    gold = [special, "B-PER", special, "I-PER", "O", "B-LOC", "B-LOC", special]
    given = ["B-LOC", "B-PER", "O", "I-PER", "O", special, "B-LOC", special]
    gold, given = (np.array([list(map(labels.index, tags))]) for tags in (gold, given))
    for outputs in (given, np.eye(len(labels))[given]):
        found = nermend.compute_metrics(labels, strict=strict)((outputs, gold))
        assert (found["precision"], found["recall"], found["accuracy"]) == (1, 2 / 3, 4 / 5)
        assert {key for key in found if key.endswith("_f1")} == {"PER_f1", "LOC_f1"}


def test_among_bare_types_start_is_a_type():
    tags = np.array([[1, 0, 2]])
    assert nermend.compute_metrics(["O", "START", "[PAD]"])((tags, tags))["START_f1"] == 1
