"""From a data file or a DataFrame to arrays: `read_table` loads the cells, `decode` applies the codebook."""

from prespec.engine.data.files.decoding import Decoded, decode
from prespec.engine.data.files.reading import frame_table, read_table
from prespec.engine.data.files.table import Table

__all__ = ["Decoded", "Table", "decode", "frame_table", "read_table"]
