"""Reading and changing the names of a file in any format."""

import json

from helpers import write
from nermend.core import Span, sentences_of
from nermend.formats import read
from nermend.formats.corpus import Corpus
from nermend.formats.source import FileRole
from nermend.formats.writing import Output, Spool
from nermend.scoring import score_files


def counts(*paths, **options):
    overall = score_files(*paths, **options).score.overall
    return overall.gold, overall.predicted, overall.correct


def lines(path, *records):
    return write(path, "\n".join(map(json.dumps, records)))


def names_in(path, **reading):
    sentences = sentences_of(read(path, **reading))
    return [(" ".join(each.words(name)), name.label) for each in sentences for name in each.names]


def edited(path, change, **reading):
    """Write a file back, as repair does, with ``change(sentence)`` as each sentence's names."""
    corpus, output = (
        Corpus(path, reading, FileRole.ANY, keeps_repeats=True),
        path.with_name(f"new-{path.name}"),
    )
    records = (
        record.with_sentences(each.with_names(change(each)) for each in record.sentences)
        for record in corpus.records()
    )
    with Spool(output) as spool:
        Output(output, corpus).write(records, spool)
    return output


def rewritten(path, names, **reading):
    """The file with these names wherever their words are, and no others."""

    def found(sentence):
        return [
            Span(start, start + len(words), label)
            for text, label in names
            for words in [tuple(text.split())]
            for start in range(len(sentence.tokens))
            if sentence.tokens[start : start + len(words)] == words
        ]

    return edited(path, found, **reading)


def no_names(sentences):
    """A tagger."""
    return [["O"] * len(words) for words in sentences]


def capitals(sentences):
    """A tagger."""
    return [["B-X" if word.istitle() else "O" for word in words] for words in sentences]
