"""Fit a model and print one of its tables, such as the modification indices.

examples:
  propersem inspect modification-indices model.lav scores.csv
  propersem inspect factor-scores model.lav scores.csv --table scores.xlsx
"""

import argparse

from propersem.cli.frame_output import deliver_frame
from propersem.cli.model_arguments import add_model_arguments, add_penalty_arguments, fit_of
from propersem.cli.output_arguments import add_output_arguments

_TABLES = (
    "modification-indices",
    "residuals",
    "implied",
    "standardized",
    "r2",
    "reliability",
    "factor-scores",
    "fit-measures",
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("what", metavar="TABLE", choices=_TABLES, help=", ".join(_TABLES))
    add_model_arguments(parser)
    add_penalty_arguments(parser)
    add_output_arguments(parser, files=("table",))


def run(args: argparse.Namespace) -> None:
    """Fit, and print the table."""
    table = getattr(fit_of(args), args.what.replace("-", "_"))()
    deliver_frame(table if table.ndim == 2 else table.to_frame(table.name or "value"), args)
