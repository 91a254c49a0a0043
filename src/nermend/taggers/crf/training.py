"""Training a vector system."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

import torch
from torch import Tensor

from nermend.core import Progress, Sentence
from nermend.core.overlaps import counted_from
from nermend.taggers.augmenting import Augmenter
from nermend.taggers.crf.design import design_of
from nermend.taggers.crf.likelihood import log_likelihood
from nermend.taggers.crf.network import Network
from nermend.taggers.crf.tagger import Crf
from nermend.taggers.crf.words import UNKNOWN, Vocabulary, outline
from nermend.taggers.epochs import run_epochs, seeded, token_f1
from nermend.taggers.system import Kind, Lesson, Preset, Recipe, Summary
from nermend.taggers.tagset import Labelling
from nermend.taggers.tensors import best_device, padded
from nermend.taggers.vectors import Vectors

_LONGEST = 256
"""A longer training sentence is cut between names."""
_SPELLING_LAPSES = 8
"""A beginning or ending that few words have is forgotten this much more readily than a word."""


def train_crf(
    kind: Kind, lesson: Lesson, vectors: Vectors, recipe: Recipe, progress: Progress
) -> Crf:
    design, schedule = design_of(kind, Preset(recipe.preset), vectors.width)
    design = replace(design, any_case=design.any_case or vectors.is_lower_case)
    vectors.require_covered(lesson.sentences, any_case=design.any_case)
    sentences = [part for sentence in lesson.sentences for part in _parts(sentence)]
    texts, device = [sentence.tokens for sentence in sentences], best_device()
    vocabulary = Vocabulary.of(chain.from_iterable(texts), vectors)
    tally = Counter(chain.from_iterable(texts))
    tally.update(dict.fromkeys(map(outline, list(tally) if recipe.hide else ()), 1))
    words, _ = vocabulary.read([tuple(tally)], design.any_case, device)
    row_of, counts = dict(zip(tally, count())), torch.tensor(list(tally.values()), device=device)
    alter = Augmenter(
        sentences,
        hide=recipe.hide,
        swap=recipe.swap,
        stand_in=lambda _: outline,
        seed=recipe.seed,
    )
    forgotten = design.forgetting / (design.forgetting + counts)
    lapses = _SPELLING_LAPSES * design.forgetting
    misread = lapses / (lapses + words.spellings.flatten().bincount())
    labelling = Labelling(lesson.types, design.scheme)
    paths = [labelling.path(sentence) for sentence in sentences]
    bans = torch.tensor(labelling.tag_set.bans, dtype=torch.float32, device=device)
    summary = Summary(kind, lesson.language, lesson.types)

    with seeded(recipe.seed):
        network = Network(design, vocabulary, len(labelling.tag_set.tags)).to(device)
        tagger = Crf(summary, vocabulary, network)

        def loss(batch: Sequence[int]) -> Tensor:
            rows = [[row_of[word] for word in alter(sentences[at]).tokens] for at in batch]
            places, mask = padded(rows, device)
            distinct, places = torch.unique(places, return_inverse=True)
            read = words.at(distinct)
            forgets = torch.rand(len(distinct), device=device) < forgotten[distinct]
            read.numbers[forgets] = UNKNOWN
            chances = misread[read.spellings]
            read.spellings[torch.rand_like(chances) < chances] = UNKNOWN
            wanted, _ = padded([paths[index] for index in batch], device)
            return -log_likelihood(
                network(read, places, mask), network.moves + bans, wanted, mask
            ).sum()

        def judge() -> float:
            answers = tagger.answers([s.tokens for s in lesson.dev], 1, lambda done: None)
            return token_f1(lesson.dev, [answer.candidates for answer in answers])

        history = run_epochs(
            network,
            [len(tokens) for tokens in texts],
            loss,
            judge if lesson.dev else None,
            schedule,
            epochs=recipe.epochs,
            progress=progress,
        )
    return replace(tagger, summary=replace(summary, history=history))


def _parts(sentence: Sentence) -> Iterator[Sentence]:
    cover, start = [*sentence.cover(), None], 0
    while start < len(sentence.tokens):
        end = min(start + _LONGEST, len(sentence.tokens))
        if (name := cover[end]) and name.start < end:
            end = name.end
        names = filter(None, dict.fromkeys(cover[start:end]))
        yield Sentence(sentence.tokens[start:end], counted_from(start, names))
        start = end
