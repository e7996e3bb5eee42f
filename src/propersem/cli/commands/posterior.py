"""Draw from a model's Bayesian posterior.

examples:
  propersem posterior model.lav scores.csv --seed 1
  propersem posterior model.lav scores.csv --priors blavaan --prior 'b=normal(0, 0.5)' --json
  propersem posterior model.lav scores.csv --group school --wiggle loadings intercepts
  propersem posterior model.lav scores.csv --sampler gibbs --prior-df 3 --prior-scale 1
"""

import argparse
from typing import Any

from propersem.cli import simulation_arguments as shared
from propersem.cli.model_arguments import (
    add_model_arguments,
    add_penalty_arguments,
    model_inputs,
    penalty_of,
)
from propersem.cli.output_arguments import add_output_arguments, deliver
from propersem.errors import ModelError

_LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
# Each is the argument of the same name in Python, which checks its value.
_OPTIONS: dict[str, dict[str, Any]] = {
    "sampler": {"help": "nuts (the default), or gibbs to fit the model to drawn covariances"},
    "chains": {"type": int, "metavar": "N", "help": "default 4"},
    "warmup": {"type": int, "metavar": "N", "help": "iterations of each chain (default 500)"},
    "draws": {"type": int, "metavar": "N", "help": "of each chain (default 1000)"},
    "seed": {"type": int, "help": "repeat a run exactly"},
    "n_jobs": {"type": int, "metavar": "N", "help": "cores to use (default: all)"},
    "progress": {"action": argparse.BooleanOptionalAction, "help": "default: in a terminal"},
    "priors": {"help": "nuts: default, blavaan or hirose"},
    "wiggle": {**_LIST, "metavar": "KIND", "help": "nuts: what is nearly equal across groups"},
    "wiggle_sd": {"type": float, "metavar": "SD", "help": "nuts: the prior SD of the differences"},
    "target_accept": {"type": float, "metavar": "P", "help": "nuts: nearer 1 for smaller steps"},
    "thin": {"type": int, "metavar": "N", "help": "nuts: iterations a draw (default: as needed)"},
    "prior_df": {"type": float, "metavar": "DF", "help": "gibbs: of the inverse Wishart prior"},
    "prior_scale": {"type": float, "metavar": "C", "help": "gibbs: its scale matrix is C times I"},
    "prior_mean": {"type": float, "metavar": "M", "help": "gibbs: the prior mean of every mean"},
    "prior_mean_cov": {"type": float, "metavar": "V", "help": "gibbs: and its prior variance"},
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_model_arguments(parser)
    options = parser.add_argument_group("sampling options")
    for name, settings in _OPTIONS.items():
        options.add_argument("--" + name.replace("_", "-"), **settings)
    options.add_argument(
        "--prior", **_LIST, metavar="NAME=PRIOR", help="nuts: the prior of a label, name or kind"
    )
    add_penalty_arguments(parser)
    parser.set_defaults(penalty=None)
    shared.add_save_argument(parser, "every draw")
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Sample and print."""
    from propersem.bayes.posterior import posterior

    shared.check_save(args)
    model, data, options = model_inputs(args)
    options |= {name: value for name in _OPTIONS if (value := getattr(args, name)) is not None}
    if args.penalty or args.hyper:
        options["penalty"] = penalty_of(args)
    if args.prior:
        options["priors"] = {"default": args.priors} | dict(map(_named_prior, args.prior))
    result = posterior(model, data, kind=args.type, **options)
    if args.save is not None:
        shared.save(result.draws.reset_index(allow_duplicates=True), args.save)
    deliver(result, args)


def _named_prior(entry: str) -> tuple[str, str]:
    name, _, prior = entry.rpartition("=")
    if not name or prior.startswith("~"):
        raise ModelError(f"--prior takes NAME=PRIOR, such as 'b=normal(0, 1)', not {entry!r}.")
    return name.strip(), prior
