"""Test measurement invariance across groups, from configural to strict.

examples:
  propersem invariance model.lav scores.csv --group school
  propersem invariance model.lav scores.csv --group school --group-partial 'x3 ~ 1'
"""

import argparse

from propersem.cli.frame_output import deliver_frame
from propersem.cli.model_arguments import add_model_arguments, model_inputs
from propersem.cli.output_arguments import add_output_arguments
from propersem.errors import ModelError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_model_arguments(parser)
    add_output_arguments(parser, files=("table",))


def run(args: argparse.Namespace) -> None:
    """Fit the ladder and print the tests."""
    from propersem.api.comparison import invariance

    if args.group is None or args.type == "growth":
        raise ModelError("invariance takes a factor model, and --group COLUMN.")
    model, data, options = model_inputs(args)
    deliver_frame(invariance(model, data, **options), args)
