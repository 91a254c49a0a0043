"""Libraries that the base install leaves out."""

from importlib.util import find_spec

from nermend.core import InputError

_MODULES = {
    "neural": ("torch",),
    "hf": ("torch", "transformers", "onnxruntime"),
    "spacy": ("spacy",),
}


def require_extra(extra: str, user: str) -> None:
    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise InputError(
            f"{user} needs {' and '.join(missing)}, which this Python does not have",
            f"Run pip install 'nermend[{extra}]'",
        )


def first_line(error: BaseException) -> str:
    """The gist of another library's error."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(". ")[:300]
