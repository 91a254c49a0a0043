"""Reading and changing the names of a file in any format."""

from nermend.core import Span, sentences_of
from nermend.formats import read
from nermend.formats.corpus import Corpus
from nermend.formats.source import Role
from nermend.formats.spool import Spool
from nermend.formats.writing import Output


def names_in(path, **reading):
    sentences = sentences_of(read(path, **reading))
    return [(" ".join(each.words(name)), name.label) for each in sentences for name in each.names]


def edited(path, change, **reading):
    """Write a file back, as repair does, with ``change(sentence)`` as each sentence's names."""
    corpus, output = (
        Corpus(path, reading, Role.ANY, keeps_repeats=True),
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
