"""Language models' answers: reading them, and placing their entities on the text."""

from nermend.formats.answers.placing import place_answer
from nermend.formats.answers.results import PlacedEntity, Placement

__all__ = ["PlacedEntity", "Placement", "place_answer"]
