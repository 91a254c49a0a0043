"""Hugging Face token-classification models as taggers."""

from nermend.taggers.huggingface.models import load_model

__all__ = ["load_model"]
