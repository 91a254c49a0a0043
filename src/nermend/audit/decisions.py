"""What a reviewer decided about each suspect."""

from collections.abc import Iterable
from hashlib import blake2s

from nermend.core import Document, Sentence, sentences_of
from nermend.scoring.recutting import characters


def fingerprint(sentence: Sentence) -> str:
    """Tells one sentence's tokens from another's. It starts with a letter, for spreadsheets."""
    words = "\0".join(map(characters, sentence.tokens)).encode(errors="surrogatepass")
    return "s" + blake2s(words, digest_size=5).hexdigest()


def places(gold: Iterable[Document]) -> list[str]:
    """Where each sentence and its tokens lie in the whole gold, however that is cut.

    Each is the count of non-space characters before the sentence, and then a number whose bits are
    a 1 for each token and a 0 for each of that token's characters.
    """
    found, offset = [], 0
    for sentence in sentences_of(gold):
        bits = "".join("1" + "0" * len(characters(token)) for token in sentence.tokens)
        found.append(f"p{offset}-{int(bits or '0', 2):x}")
        offset += bits.count("0")
    return found
