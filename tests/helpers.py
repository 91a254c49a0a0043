"""Small builders that the tests share."""

from pathlib import Path

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.core.documents import regroup
from nermend.demo import parse_marked_sentence
from nermend.formats.columns.writing import as_columns
from nermend.formats.corpus import Corpus
from nermend.formats.documents import retag_records
from nermend.formats.writing import Output, Spool

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/stored"
LABELS = ("PER", "LOC", "creative-work")


def document(*lines):
    """A document from lines such as "[PER Ada Finch] left"."""
    return Document(tuple(map(parse_marked_sentence, lines)))


def write(path, content):
    """Write documents as a column file, or text exactly as it is."""
    text = content if isinstance(content, str) else as_columns(content)
    path.write_bytes(text.encode())
    return path


def retagged(path, sentences, **reading):
    """A file's text after its names are changed to those of these sentences."""
    corpus, output = Corpus(path, reading), path.with_name(f"new-{path.name}")
    with Spool(output) as spool:
        Output(output, corpus).write(retag_records(corpus.records(), iter(sentences)), spool)
    return output.read_bytes().decode()


def first_choices(documents):
    """The documents as a column file would hold them, without candidates."""
    return regroup((Sentence(s.tokens, s.spans) for s in sentences_of(documents)), documents)


def columns(*sentences):
    """A column file's text, from one list of tags for each sentence."""
    return "\n".join("".join(f"w{i} {tag}\n" for i, tag in enumerate(tags)) for tags in sentences)


def random_sentence(rng, length):
    spans, at = [], 0
    while at < length:
        end = min(length, at + rng.randint(1, 3))
        if rng.random() < 0.55:
            spans.append(Span(at, end, rng.choice(LABELS)))
        at = end
    return Sentence(tuple(f"w{i}" for i in range(length)), tuple(spans))


def random_pair(rng, sentences=12):
    lengths = [rng.randint(1, 9) for _ in range(sentences)]
    return [[Document(tuple(random_sentence(rng, n) for n in lengths))] for _ in range(2)]


def triples(sentence):
    return [(span.start, span.end, span.label) for span in sentence.spans]


def tiny_encoder(folder):
    """A small random BERT with a vocabulary of its own, so that nothing is downloaded."""
    import torch
    import transformers

    pieces = (
        "[PAD] [unused1] [UNK] [CLS] [SEP] [MASK] Mr Jordan left Boats reached Finch ##es Skarne ."
    )
    vocabulary = {piece: number for number, piece in enumerate(pieces.split())}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 16, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=2, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder
