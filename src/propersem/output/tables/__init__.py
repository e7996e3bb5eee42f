"""Tables for papers, in LaTeX, Word, Markdown, Excel and CSV."""

from propersem.output.tables.paper import paper_table
from propersem.output.tables.writing import table_text, write_table

__all__ = ["paper_table", "table_text", "write_table"]
