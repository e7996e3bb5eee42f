"""Say why a model's plain fit fails, and what to do.

examples:
  propersem diagnose model.lav scores.csv
  propersem diagnose model.lav scores.csv --penalty pmle --json
"""

import argparse

from propersem.cli.model_arguments import add_model_arguments, add_penalty_arguments, fit_of
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_model_arguments(parser)
    add_penalty_arguments(parser)
    add_output_arguments(parser, files=())


def run(args: argparse.Namespace) -> None:
    """Fit and diagnose."""
    deliver(fit_of(args).diagnose(), args)
