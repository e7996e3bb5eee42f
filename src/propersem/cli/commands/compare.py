"""Test nested models of the same data against each other.

examples:
  propersem compare one_factor.lav three_factors.lav scores.csv
  propersem compare a.lav b.lav c.lav scores.csv --estimator MLR --table comparison.docx
"""

import argparse

from propersem.cli.frame_output import deliver_frame
from propersem.cli.model_arguments import (
    add_model_arguments,
    add_penalty_arguments,
    model_inputs,
    penalty_of,
)
from propersem.cli.output_arguments import add_output_arguments


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("others", metavar="MODEL", nargs="+", help="the other models' files")
    add_model_arguments(parser)
    add_penalty_arguments(parser)
    add_output_arguments(parser, files=("table",))


def run(args: argparse.Namespace) -> None:
    """Fit each model and print the tests."""
    from propersem.api import fits
    from propersem.api.comparison import compare
    from propersem.data.read import read_model

    last, data, options = model_inputs(args)
    models, fit = [*map(read_model, args.others), last], getattr(fits, args.type)
    fitted = [fit(model, data, penalty=penalty_of(args), **options) for model in models]
    deliver_frame(compare(*fitted, names=[*args.others, args.model]), args)
