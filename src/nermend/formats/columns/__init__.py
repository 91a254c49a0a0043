"""Files with a row for each token: column files, CSV, TSV and CoNLL-U. One reader reads all."""

from functools import partial

from nermend.formats.columns.reading import read_rows
from nermend.formats.columns.writing import edit_rows, write_columns, write_conllu, write_table
from nermend.formats.records import Content
from nermend.formats.source import Format

_IN_TABLES = frozenset({Content.COLUMNS, Content.DOCUMENTS})
_WITH_COMMENTS = _IN_TABLES | {Content.FIELDS}
_format = partial(
    Format,
    read_rows,
    edit=edit_rows,
    has_tags=True,
    has_layers=True,
    scanner="columns.scanning:scan_rows",
)

COLUMNS = _format(write_columns, holds=_WITH_COMMENTS)
CONLLU = _format(write_conllu, holds=_WITH_COMMENTS)
CSV = _format(partial(write_table, separator=","), holds=_IN_TABLES)
TSV = _format(partial(write_table, separator="\t"), holds=_IN_TABLES)
