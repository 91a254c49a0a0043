"""The plain fine-tuning baseline, by the recipe in the tasks' README."""

import random
from collections import Counter
from math import ceil

import numpy as np
import torch

from nermend.core import Sentence, sentences_of
from nermend.core.documents import labels_of, regroup
from nermend.encoders.loading import read_encoder
from nermend.encoders.pytorch import TorchNetwork
from nermend.encoders.subwords import Subwords, WindowSplitter
from nermend.formats.tags import Scheme, spell_tag
from nermend.taggers.tagset import TagEncoding

BATCH, EPOCHS, FEWEST_STEPS, RATES = 8, 5, 100, (5e-5, 1e-3)


def fine_tuned(encoder: str, train, test):
    """The test text, as tagged by the encoder once it is tuned on ``train``."""
    torch.manual_seed(0)
    tokenizer, model, is_tagger = read_encoder(encoder.removeprefix("hf:"))
    labelling, subwords = (
        TagEncoding(tuple(sorted(labels_of(train))), Scheme.BIO),
        Subwords(tokenizer),
    )
    tags, splitter = labelling.tag_set.tags, WindowSplitter(subwords, 512)

    def network(outputs: int) -> TorchNetwork:
        columns = [[n] for n in range(outputs)]
        return TorchNetwork(1024, columns, model, torch.device("cpu"), subwords.padding)

    def scores(sentences, outputs: int):
        with torch.autocast("cpu", torch.bfloat16):
            return network(outputs).scores(splitter.windows([s.tokens for s in sentences]))

    sentences = sorted(sentences_of(train), key=lambda each: len(each.tokens))
    paths, head = list(map(labelling.path, sentences)), torch.nn.Linear(768, len(tags))
    if is_tagger:
        olds = np.concatenate(scores(sentences, model.config.num_labels)).argmax(axis=1)
        for new in set(news := np.concatenate(paths)):
            ((old, _),) = Counter(olds[news == new].tolist()).most_common(1)
            old = model.config.label2id.get(spell_tag(tags[new]), old)
            head.weight.data[new] = model.classifier.weight.data[old]
            head.bias.data[new] = model.classifier.bias.data[old]
    model.classifier = head
    model.get_input_embeddings().requires_grad_(False)
    groups = zip((model.base_model, head), RATES, strict=True)
    optimiser = torch.optim.AdamW(
        [{"params": x.parameters(), "lr": lr} for x, lr in groups], fused=True
    )
    windows = [each[0] for each in splitter.windows([s.tokens for s in sentences])]
    firsts = list(range(0, len(sentences), BATCH))
    epochs, rng = max(EPOCHS, ceil(FEWEST_STEPS / len(firsts))), random.Random(0)
    order = [first for _ in range(epochs) for first in rng.sample(firsts, len(firsts))]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(10 * (step + 1) / len(order), 1 - step / len(order))
    )
    model.train()
    for first in order:
        batch = windows[first : first + BATCH]
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(len(tags)).run(batch).logits
        found = torch.cat([row[x.firsts] for row, x in zip(logits, batch, strict=True)]).float()
        wanted = [
            t for x, path in zip(batch, paths[first:], strict=False) for t in path[: len(x.firsts)]
        ]
        torch.nn.functional.cross_entropy(found, torch.tensor(wanted)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.eval()
    new = list(sentences_of(test))
    lists = labelling.tag_set.candidates(scores(new, len(tags)), 1)
    return regroup((Sentence(s.tokens, x[0].spans) for s, x in zip(new, lists, strict=True)), test)
