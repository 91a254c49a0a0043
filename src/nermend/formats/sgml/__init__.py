"""Names marked up in SGML, as in MUC-6, MUC-7 and IE-ER."""

from nermend.formats.format import Format
from nermend.formats.records import Content
from nermend.formats.sgml.reading import read_sgml
from nermend.formats.sgml.writing import IEER_TAGS, MUC_TAGS

_HELD = frozenset({Content.NESTED, Content.ADJACENT, Content.DOCUMENTS})

MUC = Format(read_sgml, MUC_TAGS.write, MUC_TAGS.edit, _HELD)
IEER = Format(read_sgml, IEER_TAGS.write, IEER_TAGS.edit, _HELD)
