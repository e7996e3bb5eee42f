"""Fit a model, and bootstrap its intervals.

examples:
  propersem bootstrap mediation.lav survey.csv --seed 1
  propersem bootstrap model.lav scores.csv --draws 10000 --interval bca --report model.html
  propersem bootstrap model.lav scores.csv --cluster classroom
  propersem bootstrap model.lav scores.csv --method bollen.stine --json
"""

import argparse

from propersem.cli import simulation_arguments as shared
from propersem.cli.model_arguments import add_model_arguments, add_penalty_arguments, fit_of
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_model_arguments(parser)
    add_penalty_arguments(parser)
    parser.add_argument("--draws", type=int, default=2000, help="samples to fit (default 2000)")
    parser.add_argument(
        "--method", default="rows", help="rows (the default), parametric or bollen.stine"
    )
    parser.add_argument(
        "--interval", default="percentile", help="percentile (the default), bca or bc"
    )
    shared.add_save_argument(parser, "every draw")
    shared.add_run_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Fit, bootstrap and print."""
    from propersem.studies.bootstrap import bootstrap
    from propersem.studies.outcomes import with_estimates

    shared.check_save(args)
    options = shared.run_options(args) | {"method": args.method, "interval": args.interval}
    result = bootstrap(fit_of(args), args.draws, **options)
    if args.save is not None:
        shared.save(with_estimates(result.outcomes, result.draws), args.save)
    deliver(result, args)
