"""What a reviewer decided about each suspect."""

from hashlib import blake2s

from nermend.core import Sentence


def fingerprint(sentence: Sentence) -> str:
    """Tells one sentence's tokens from another's. It starts with a letter, for spreadsheets."""
    words = "\0".join(sentence.tokens).encode(errors="surrogatepass")
    return "s" + blake2s(words, digest_size=5).hexdigest()
