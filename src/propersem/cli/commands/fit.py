"""Fit a model to a data file.

examples:
  propersem fit model.lav scores.csv
  propersem fit model.lav scores.xlsx --report fit.html --table fit.docx --diagram fit.pdf
  propersem fit model.lav survey.sav --missing ml --estimator MLR --json
  propersem fit model.lav scores.csv --group school --group-equal loadings intercepts
  propersem fit model.lav covariances.txt --sample-nobs 200 --penalty pmle --hyper lam=0.005
"""

import argparse

from propersem.cli.model_arguments import add_model_arguments, add_penalty_arguments, fit_of
from propersem.cli.output_arguments import add_output_arguments, deliver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_model_arguments(parser)
    add_penalty_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Fit and print."""
    deliver(fit_of(args), args)
