"""The arguments that say where a result goes, which every command shares."""

import argparse
import json
import os
from typing import Any

from propersem.errors import SemError
from propersem.output.files import FIGURE_FORMATS, REPORT_FORMATS, TABLE_FORMATS, check_writable

_FILES = {
    "report": (REPORT_FORMATS, "write the whole analysis as one .html page"),
    "table": (TABLE_FORMATS, "write a table for a paper: .docx, .tex, .md, .xlsx or .csv"),
    "diagram": (FIGURE_FORMATS, "draw the path diagram: .svg, .pdf or .png"),
}
_INPUTS = ("model", "data", "population")


def add_output_arguments(
    parser: argparse.ArgumentParser, files: tuple[str, ...] = tuple(_FILES)
) -> None:
    """Add --json, and those of --report, --table and --diagram that `files` names."""
    options = parser.add_argument_group("output options")
    options.add_argument("--json", action="store_true", help="print JSON in place of the summary")
    for name in files:
        options.add_argument(
            f"--{name}", metavar="FILE", action="append", default=[], help=_FILES[name][1]
        )


def check_outputs(args: argparse.Namespace) -> None:
    """Refuse, before any work, a file that could not be written or that the command reads."""
    for name, (formats, _) in _FILES.items():
        for path in getattr(args, name, ()):
            check_output(args, path, formats)


def check_output(args: argparse.Namespace, path: str, formats: tuple[str, ...]) -> None:
    """Refuse one such file."""
    target = os.path.expanduser(path)
    sources = [(name, getattr(args, name)) for name in _INPUTS if hasattr(args, name)]
    for name, given in sources + [("model", other) for other in getattr(args, "others", ())]:
        source = os.path.expanduser(given)
        if os.path.exists(source) and os.path.exists(target) and os.path.samefile(source, target):
            raise SemError(f"Cannot write '{path}': it is the {name} file. Choose another name.")
    check_writable(path, formats)


def deliver(result: Any, args: argparse.Namespace) -> None:
    """Print a result that has `summary()` and `to_dict()`, and write the files asked for."""
    printable = getattr(result, "report", result.summary)  # a study's summary is a frame
    text = json.dumps(result.to_dict(), indent=1) if args.json else printable()
    try:
        print(text, flush=True)
    finally:  # the files are wanted even if the reader of a pipe has left
        write_files(result, args)


def write_files(result: Any, args: argparse.Namespace) -> None:
    """Write what --table, --report and --diagram ask for."""
    import propersem as ps

    for path in getattr(args, "table", ()):
        ps.table(result, path)
    for path in getattr(args, "report", ()):
        ps.report(result, path)
    for path in getattr(args, "diagram", ()):
        ps.plot.diagram(result, path)
