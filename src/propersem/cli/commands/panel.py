"""Fit a panel regression to long data, with a row for each unit and occasion.

examples:
  propersem panel firms.csv --y profit --x size debt --id firm
  propersem panel growth.sav --y height --x age --id child --effects random_slopes --json
"""

import argparse

from propersem.cli.model_arguments import (
    add_data_argument,
    add_penalty_arguments,
    data_of,
    penalty_of,
)
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    columns: dict = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
    add_data_argument(parser)
    parser.add_argument("--y", required=True, metavar="COLUMN", help="the outcome")
    parser.add_argument("--x", **columns, help="the predictors")
    parser.add_argument("--id", default="id", metavar="COLUMN", help="what names the units")
    parser.add_argument(
        "--effects",
        default="random_intercept",
        help="pooled, within, random_intercept (the default) or random_slopes",
    )
    parser.add_argument("--random", **columns, help="the predictors with random slopes, if not all")
    parser.add_argument("--se", default="standard", help="standard, or robust (clustered by unit)")
    parser.add_argument("--information", default="expected", help="expected or observed")
    parser.add_argument("--missing-values", nargs="+", metavar="CODE", help="codes such as -999")
    add_penalty_arguments(parser)
    add_output_arguments(parser, ("report", "table"))


def run(args: argparse.Namespace) -> None:
    """Fit and print."""
    from propersem.api.panel import panel

    options = {
        name: getattr(args, name) for name in ("random", "se", "information", "missing_values")
    }
    fit = panel(
        data_of(args),
        args.y,
        args.x or (),
        args.id,
        args.effects,
        penalty=penalty_of(args),
        **options,
    )
    deliver(fit, args)
