"""Which names corefer: the rules of ``coreference``, with MaxEnt judging the imprecise ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.extraction import coreference
from nermend.extraction.coreference import Links, Rule
from nermend.extraction.name_parts import Part
from nermend.extraction.names import NameParser
from nermend.extraction.odds import Weights, chance
from nermend.extraction.phrases import Memo
from nermend.languages import Language
from nermend.languages.roles import Role, role_of

CONVERSE = {
    Rule.ITS_START: Rule.STARTS_WITH_IT,
    Rule.ITS_END: Rule.ENDS_WITH_IT,
    Rule.ITS_ACRONYM: Rule.ITS_LONG_FORM,
}
"""The model sees each pair from the side of its shorter name."""
RIVALS = (Rule.SAME_FIRST_WORD, Rule.SAME_LAST_WORD)
"""The weakest rules: John Smith and Mary Smith agree in type without coreferring."""

_MOST_PARTNERS, _LONGEST_SHORTENED = 8, 12


@dataclass(frozen=True)
class NameLinker:
    parser: NameParser
    weights: Weights
    averages: dict[Rule, float]

    def links(self, words: Tokens) -> Links:
        return self._links[words]

    def chance(self, rule: Rule, words: Tokens = (), other: Tokens = ()) -> float:
        """The chance that ``words`` corefers with ``other``, which it seeks by ``rule``.

        Without both names, it is the rule's average.
        """
        if rule is Rule.SAME or not (words and other):
            return self.averages[rule]
        return self._chances[rule, words, other]

    def pairs(self, strings: Sequence[Tokens]) -> Iterator[tuple[int, Rule, int]]:
        """Each string with some of the fuller ones that a rule joins it to."""
        offers: dict[coreference.Link, list[int]] = defaultdict(list)
        for index in sorted(range(len(strings)), key=lambda at: -len("".join(strings[at]))):
            links, seen = self.links(strings[index]), set()
            for link in sorted(links.sought, key=lambda link: link[0] in RIVALS):
                for other in offers.get(link, ())[-_MOST_PARTNERS:]:
                    if other not in seen:
                        seen.add(other)
                        yield index, Rule(link[0]), other
            for link in links.offered:
                offers[link].append(index)

    def features(self, rule: Rule, words: Tokens, other: Tokens) -> list[str]:
        if rule in CONVERSE:
            rule, words, other = CONVERSE[rule], other, words
        short, full = self.parser.parse(words), self.parser.parse(other)
        titles = [[w for part, w in s.parts if part is Part.TITLE] for s in (short, full)]
        titled = "clash" if all(titles) and titles[0] != titles[1] else str(any(titles))
        return [
            rule.value,
            f"{rule} short {short.pattern}",
            f"{rule} full {full.pattern}",
            f"{rule} roles {short.roles[:1] and short.roles[0]} {full.roles[:1] and full.roles[0]}",
            f"{rule} lengths {min(len(words), 4)} {min(len(other), 5)}",
            f"{rule} titles {titled}",
        ]

    def entities(self, names: list[tuple[Tokens, str]]) -> dict[tuple[Tokens, str], int]:
        """A name joins only its best partner, so "Smith" cannot unite two Smiths."""
        best: dict[int, tuple[float, int]] = {}
        for index, rule, other in self.pairs([words for words, _ in names]):
            (words, label), (full, its_label) = names[index], names[other]
            if _may_agree(label, its_label):
                value = 1.0 if rule is Rule.SAME else self.chance(rule, words, full)
                if value > best.get(index, (0.5, 0))[0]:
                    best[index] = value, other
        roots = list(range(len(names)))
        for index, (_, other) in best.items():  # partners come first, so their roots are final
            roots[index] = roots[other]
        return dict(zip(names, roots, strict=True))

    @cached_property
    def _links(self) -> Memo[Tokens, Links]:
        return Memo(partial(name_links, self.parser))

    @cached_property
    def _chances(self) -> Memo[tuple[Rule, Tokens, Tokens], float]:
        return Memo(self._fresh_chance)

    def _fresh_chance(self, pair: tuple[Rule, Tokens, Tokens]) -> float:
        return chance(self.weights, self.features(*pair))


def name_links(parser: NameParser, words: Tokens) -> Links:
    """``coreference.links``, with Chinese short forms such as 北大 counted as acronyms."""
    if not words:
        return Links((), ())
    offered, sought = coreference.links(words)
    if parser.language is not Language.CHINESE:
        return Links(offered, sought)
    text = "".join(folded(words))
    pairs = [(Rule.ITS_ACRONYM, Rule.ITS_LONG_FORM, text)] if 1 < len(text) <= 3 else []
    if 3 < len(text) <= _LONGEST_SHORTENED and parser.parse(words).has_org_suffix:
        forms = (text[0] + "".join(rest) for n in (1, 2) for rest in combinations(text[1:], n))
        kept = [form for form in dict.fromkeys(forms) if not text.startswith(form)]
        pairs = [(Rule.ITS_LONG_FORM, Rule.ITS_ACRONYM, form) for form in kept]
    return Links(
        (*offered, *((rule, (key,)) for rule, _, key in pairs)),
        (*sought, *((rule, (key,)) for _, rule, key in pairs)),
    )


def _may_agree(label: str, other: str) -> bool:
    """Missing labels agree with any, and so do two of one role, such as GPE and LOC."""
    same_role = role_of(label) is role_of(other) is not Role.OTHER
    return label == other or same_role or not (label and other)
