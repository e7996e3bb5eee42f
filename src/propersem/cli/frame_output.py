"""Printing a result that is a plain frame."""

import argparse
import json
from typing import TYPE_CHECKING

from propersem.cli.output_arguments import write_files

if TYPE_CHECKING:
    import pandas as pd


def deliver_frame(frame: "pd.DataFrame", args: argparse.Namespace) -> None:
    """Print a frame and its notes as text or JSON, and write any --table."""
    from propersem.results.plain_data import plain_data
    from propersem.results.report import number

    notes = frame.attrs.get("notes", [])
    if args.json:
        named = frame.rename_axis([name or "name" for name in frame.index.names])
        rows = named.reset_index(drop=frame.index.dtype.kind == "i", allow_duplicates=True)
        text = json.dumps(plain_data({"rows": rows, "notes": notes}), indent=1)
    else:
        text = "\n\n".join([frame.to_string(na_rep="", float_format=number), *notes])
    try:
        print(text, flush=True)
    finally:
        write_files(frame, args)
