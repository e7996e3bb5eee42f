"""Simulate data from a population, and print them as CSV.

examples:
  propersem simulate population.lav --n 500 --seed 1 > data.csv
  propersem simulate two_groups.lav --n 200/120 --save data.parquet
  propersem simulate population.lav --n 500 --skewness 1 --kurtosis 3 --missing-rate x1=0.2
"""

import argparse
import sys

from propersem.cli import simulation_arguments as shared


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    shared.add_population_arguments(parser)
    parser.add_argument(
        "--n", type=shared.sizes, required=True, help="rows in each group, or such as 200/120"
    )
    parser.add_argument("--seed", type=int, help="repeat a run exactly")
    parser.add_argument(
        "--empirical", action="store_true", help="give the sample just the population's moments"
    )
    shared.add_save_argument(parser, "the data")


def run(args: argparse.Namespace) -> None:
    """Simulate and print."""
    from propersem.studies.simulate import simulate

    shared.check_save(args)
    population, options = shared.population_inputs(args)
    frame = simulate(population, args.n, args.seed, empirical=args.empirical, **options)
    if args.save is None:
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        shared.save(frame, args.save)
