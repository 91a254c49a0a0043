"""What a corpus gives away, by Agarwal et al.'s measures."""

import re
from collections.abc import Callable, Sequence

from nermend.core import Document, Sentence, Span, sentences_of
from nermend.languages.roles import Role, role_of
from nermend.scoring.counts import ratio
from nermend.scoring.familiarity import SEEN, Familiarity

# Their Appendix B.
_HONORIFICS = frozenset(
    """Dr Mr Ms Mrs Mstr Miss Dr. Mr. Ms. Mrs. Mx. Mstr. Mister Professor Doctor President Senator
    Judge Governor Officer General Nurse Captain Coach Reverend Rabbi Ma'am Ma’am Sir Father Maestro
    Madam Colonel Gentleman Sire Mistress Lord Lady Esq Excellency Chancellor Warden Principal
    Provost Headmaster Headmistress Director Regent Dean Chairman Chairwoman Chairperson Pastor
    """.split()  # noqa: SIM905
)
# Their Appendix C. The first has lost its slashes there, and has "+.", "(?!)" and " 12".
_SPORTS = re.compile(
    r"([0-9]+\. )?([A-Za-z]+ ){1,3}([0-9]+ ){0,6}(([0-9]+)(?!/))( 1/2)?( -)?"
    r"|([A-Za-z]+ ){1,3}([0-9]+ ){1,3}([A-Za-z]+ ){1,3}([0-9]+ ){0,2}[0-9]"
    r"|([A-Z]+ ){1,3}AT ([A-Z]+ ){1,2}[A-Z]+"
)
_LONGEST_SCORE = 16
"""In tokens. No longer sentence can match."""


def honorific_share(documents: Sequence[Document]) -> float:
    """The share of persons that directly follow an English honorific."""
    return _share(
        documents,
        Role.PERSON,
        lambda s, name: name.start > 0 and s.tokens[name.start - 1] in _HONORIFICS,
    )


def sports_share(documents: Sequence[Document]) -> float:
    """The share of organisations that stand in a line of sports scores."""
    return _share(
        documents,
        Role.ORGANISATION,
        lambda s, _: (
            len(s.tokens) <= _LONGEST_SCORE and bool(_SPORTS.fullmatch(" ".join(s.tokens)))
        ),
    )


def seen_share(documents: Sequence[Document], train: Sequence[Document]) -> float:
    """The share of name tokens that were in a training name of the same type."""
    training = Familiarity(train, by_token=True)
    seen = [
        training.of((word,), name.label) == SEEN
        for sentence in sentences_of(documents)
        for name in sentence.spans
        for word in sentence.words(name)
    ]
    return ratio(sum(seen), len(seen))


def _share(
    documents: Sequence[Document], role: Role, test: Callable[[Sentence, Span], bool]
) -> float:
    passed = [
        test(sentence, name)
        for sentence in sentences_of(documents)
        for name in sentence.spans
        if role_of(name.label) is role
    ]
    return ratio(sum(passed), len(passed))
