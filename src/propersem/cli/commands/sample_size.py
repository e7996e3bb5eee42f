"""Find the sample size that gives a power, or a share of proper plain fits.

examples:
  propersem sample-size population.lav model.lav --parameter indirect --power 0.8
  propersem sample-size population.lav model.lav --parameter 'y ~ x' --proper 0.95 --seed 1
"""

import argparse

from propersem.cli import simulation_arguments as shared
from propersem.cli.model_arguments import add_penalty_arguments, penalty_of
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    shared.add_design_arguments(parser, 2000)
    goals = parser.add_argument_group("goals")
    goals.add_argument(
        "--parameter", nargs="+", action="extend", help="labels, or names such as 'y ~ x'"
    )
    goals.add_argument("--power", type=float, help="for each of them (default 0.8)")
    goals.add_argument("--proper", type=float, metavar="SHARE", help="of plain fits, such as 0.95")
    goals.add_argument("--max-n", type=int, default=100_000, metavar="N", help="where to give up")
    add_penalty_arguments(parser)
    add_output_arguments(parser, ())


def run(args: argparse.Namespace) -> None:
    """Search and print."""
    from propersem.studies.sample_size import sample_size

    population, model, options = shared.design_inputs(args)
    options |= {name: getattr(args, name) for name in ("parameter", "power", "proper", "max_n")}
    deliver(sample_size(population, model, penalty=penalty_of(args), **options), args)
