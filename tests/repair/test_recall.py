"""Covering a share of the entities' characters, and counting them."""

import random
import re
import shlex
from pathlib import Path

import pytest

import nermend
from helpers import document, random_pair, write
from nermend.core import InputError, sentences_of
from nermend.formats import read
from nermend.repair import fit, load, save
from nermend.scoring import score


def characters(gold, predicted):
    return score(gold, predicted, level="character", typed=False).overall


def notes(seed, count):
    """A capital is a name's one time in four, and the tagger finds 80% of the names."""
    rng, gold, predicted = random.Random(seed), [], []
    for _ in range(count):
        words = ["".join(rng.choices("bcdfghjklm", k=rng.randint(3, 9))) for _ in range(12)]
        truth, guess = words[:], words[:]
        for at in rng.sample(range(1, 12, 2), 4):
            truth[at] = guess[at] = name = words[at].title()
            if rng.random() < 0.25:
                truth[at] = f"[PER {name}]"
                guess[at] = truth[at] if rng.random() < 0.8 else name
        gold.append(document(" ".join(truth)))
        predicted.append(document(" ".join(guess)))
    return gold, predicted


@pytest.mark.parametrize("target", [0.7, 0.9, 0.97])
def test_a_reachable_target_is_met_on_new_text_with_no_more_than_the_capitals(target, tmp_path):
    fitted, (gold, predicted) = fit(*notes(0, 300), recall=target), notes(1, 1000)
    save(fitted.repairer, tmp_path / "r")
    result = load(tmp_path / "r").apply(predicted)
    counts = characters(gold, result.documents)
    assert fitted.recall.reachable
    assert counts.recall > target - 0.02
    assert counts.precision > (0.95 if target < 0.8 else 0.23)
    assert ("recall" in {change.stage for change in result.changes}) == (target > 0.8)
    chances = [change.confidence for change in result.changes if change.stage == "recall"]
    assert (
        not chances or 0.03 < sum(chances) / len(chances) < 0.3
    )  # one such capital in 16 is a name
    held_out = characters(notes(0, 300)[0], fitted.repaired)
    assert (held_out.recall, held_out.precision) == pytest.approx(fitted.recall.point[:2])


def test_too_few_labels_say_what_they_can_support(cli):
    gold, predicted = (write(Path(name), x) for name, x in zip("gp", notes(0, 30), strict=True))
    command = "repair", "fit", gold, predicted, "-o", "r", "--recall"
    found = cli(*command, "0.99", "--json").json["recall"]
    assert (found["target"], found["reachable"]) == (0.99, False)
    supported = re.search(
        r"cannot support 99% on new text, only ([\d.]+)%", cli(*command, "0.99").out
    )
    assert cli(*command, float(supported[1]) / 100, "--json").json["recall"]["reachable"]
    for bad in ("98", "1", "0", "nan"):
        cli(*command, bad).assert_refused("between 0 and 1")


def test_the_report_draws_the_curve_that_fit_chooses_from(cli):
    gold, predicted = (write(Path(name), x) for name, x in zip("gp", notes(0, 300), strict=True))
    cli("report", gold, predicted, "-o", "page.html")
    page = Path("page.html").read_text("utf-8")
    point = fit(read(gold), read(predicted), recall=0.95).recall.point
    assert "<polyline" in page
    assert f'<th>0.95</th><td>{100 * point.coverage:.2f}</td><td class="key">' in page


def test_an_encoder_is_suggested_only_where_there_is_room(cli):
    gold, predicted = notes(0, 150)
    write(Path("gold"), gold)
    write(Path("my pred"), [document(" ".join(s.tokens)) for s in sentences_of(gold)])
    arguments = ["repair", "fit", "gold", "my pred", "-o", "r"]
    printed = re.search(r"nermend (repair .*)", cli(*arguments).out)[1]
    assert shlex.split(printed) == [*arguments, "--encoder", "FacebookAI/roberta-base"]
    assert fit(gold, predicted).suggested_encoder is None


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("typed", [True, False])
def test_characters_and_f_beta_equal_scikit_learns(seed, typed):
    from sklearn.metrics import precision_recall_fscore_support

    def spelt(documents):
        return [
            (span.label if typed else "name") if span else "O"
            for sentence in sentences_of(documents)
            for token, span in zip(sentence.tokens, sentence.cover(), strict=True)
            for _ in token
        ]

    rng = random.Random(seed)
    gold, predicted = random_pair(rng)
    words = [["w" * rng.randint(1, 9) for _ in s.tokens] for s in sentences_of(gold)]
    gold, predicted = (nermend.to_documents(words, nermend.to_tags(x)) for x in (gold, predicted))
    labels, beta = list({*spelt(gold), *spelt(predicted)} - {"O"}), rng.choice([0.5, 2, 5])
    wanted = precision_recall_fscore_support(
        spelt(gold), spelt(predicted), beta=beta, labels=labels, average="micro"
    )
    tags = map(nermend.to_tags, (gold, predicted))
    found = nermend.score(*tags, tokens=words, level="character", typed=typed, beta=beta).to_dict()
    assert [found["overall"][key] for key in ("precision", "recall", "f_beta")] == pytest.approx(
        wanted[:3]
    )


def test_the_command_counts_characters(cli):
    write(Path("gold"), [document("[PER Ada Finch] left [LOC Oslo]")] * 9000)
    write(Path("pred"), [document("Ada [LOC Finch left] [LOC Oslo]")] * 9000)
    command = "score", "gold", "pred", "--level", "character"
    found = cli(*command, "--untyped", "--json").json["overall"]
    assert [found[key] / 9000 for key in ("gold", "predicted", "correct")] == [12, 13, 9]
    assert re.search(r"F2\n(.*\n)*overall .* 32\.79\n", cli(*command, "--beta", "2").out)
    cli(*command, "--beta", "0").assert_refused("out of range")
    cli(*command, "--beta", "2", "--table", "conlleval").assert_refused("--beta")
    with pytest.raises(InputError, match="tokens"):
        nermend.score([["O"]], [["O"]], level="character")
