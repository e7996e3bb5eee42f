"""Run a Monte Carlo study of a model in samples from a population.

examples:
  propersem study population.lav model.lav --n 100 200 --penalties none auto pmle --seed 1
  propersem study population.lav model.lav --n 50 --penalties pmle:lam=0.01 pmle:lam=0.02
  propersem study population.lav model.lav --n 300 --kurtosis 6 --estimator MLR --json
  propersem study population.lav model.lav --n 100 --scheduler tcp://127.0.0.1:8786
"""

import argparse
from typing import Any

from propersem.cli import simulation_arguments as shared
from propersem.cli.model_arguments import penalty_of
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    shared.add_design_arguments(parser, 1000)
    parser.add_argument(
        "--n", **many, type=shared.sizes, required=True, help="rows a group, or such as 200/120"
    )
    parser.add_argument(
        "--penalties",
        **many,
        metavar="PENALTY",
        help="names, perhaps with arguments as in pmd:a=1:target=0.5 (default: none auto)",
    )
    parser.add_argument(
        "--truth", default="population", help="population (the default), or limit as n grows"
    )
    shared.add_save_argument(parser, "every fit")
    add_output_arguments(parser, ("report", "table"))


def run(args: argparse.Namespace) -> None:
    """Run the study and print."""
    from propersem.studies.study import study

    shared.check_save(args)
    population, model, options = shared.design_inputs(args)
    if args.penalties:
        entries = (text.split(":") for text in args.penalties)
        named = (argparse.Namespace(penalty=name, hyper=hyper) for name, *hyper in entries)
        options["penalties"] = list(map(penalty_of, named))
    keep = args.save is not None
    result = study(population, model, args.n, truth=args.truth, keep_estimates=keep, **options)
    if keep:
        shared.save(result.replications().astype({"n": str}), args.save)
    deliver(result, args)
