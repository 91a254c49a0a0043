"""Telling names, nominals and pronouns apart in annotation, which often does not say."""

from functools import cache

from nermend.core.annotations import Annotated, Form, Mention
from nermend.core.text import Tokens
from nermend.extraction.nominals import Nominal, NominalTagger
from nermend.extraction.word_lists import joiner_of, read_lists
from nermend.languages import Language
from nermend.languages.roles import role_of


def mentions_of(tagger: NominalTagger, text: Annotated, form: Form) -> list[Mention]:
    """The mentions of one form, as annotated or else as their words suggest."""
    every = dict.fromkeys((*text.mentions, *(m for chain in text.chains for m in chain)))
    return [m for m in every if _form(tagger, m, text.sentences[m.sentence]) is form]


def annotated_nominals(tagger: NominalTagger, text: Annotated) -> dict[Mention, Nominal]:
    """Each nominal mention, cut after its head."""
    found, joiner = {}, joiner_of(tagger.language)
    for mention in mentions_of(tagger, text, Form.NOMINAL):
        tokens = text.sentences[mention.sentence]
        end = _head_end(tagger, mention, tokens)
        starts = range(max(mention.start, end - 4), end)
        listed = (at for at in starts if joiner.join(tokens[at:end]).casefold() in tagger.heads)
        width = 2 if not joiner and len(tokens[end - 1]) == 1 else 1
        head = next(listed, max(mention.start, end - width))
        found[mention] = Nominal(mention.start, end, head, role_of(mention.label))
    return found


def by_sentence(text: Annotated, nominals: dict[Mention, Nominal]) -> list[list[Nominal]]:
    found: list[list[Nominal]] = [[] for _ in text.sentences]
    for mention, nominal in nominals.items():
        found[mention.sentence].append(nominal)
    return [sorted(own) for own in found]


def _form(tagger: NominalTagger, mention: Mention, tokens: Tokens) -> Form:
    if mention.form is not Form.UNKNOWN:
        return mention.form
    if "".join(tokens[mention.start : mention.end]).casefold() in _list(tagger.language, "pronoun"):
        return Form.PRONOUN
    words = tokens[mention.start : _head_end(tagger, mention, tokens)]
    if tagger.language is Language.CHINESE:
        classes = tagger.scan(words).classes[:-1]
        common = "的" in words or (classes[-1:] == ["head"] and classes[0] != "word")
        return Form.NOMINAL if common else Form.NAME
    if not any(map(str.isalpha, words[-1])):
        return Form.UNKNOWN
    is_head = len(words) == 1 and words[0].casefold() in tagger.heads  # as in "Judge" Finch
    return Form.NOMINAL if words[-1].islower() or is_head else Form.NAME


def _head_end(tagger: NominalTagger, mention: Mention, tokens: Tokens) -> int:
    if mention.head and mention.start < mention.head[1] <= mention.end:
        return mention.head[1]
    later = range(mention.start + 1, mention.end)
    if later and tagger.small_words.get(tokens[mention.end - 1]) == "localiser":
        return mention.end - 1
    openers = _list(tagger.language, "after_head")
    return next((at for at in later if tokens[at] in openers or tokens[at] == ","), mention.end)


@cache
def _list(language: Language, name: str) -> frozenset[str]:
    return frozenset(read_lists(language, "heads").get(name, ()))
