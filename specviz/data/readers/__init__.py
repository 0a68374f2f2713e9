"""Any supported file as a set of named arrays. The format is told from the content."""

from specviz.data.readers.formats import read_entries

__all__ = ["read_entries"]
