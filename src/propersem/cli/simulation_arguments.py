"""The arguments that the commands for simulations and the bootstrap share."""

import argparse
from typing import Any

from propersem.cli.model_arguments import add_option_arguments, options_of
from propersem.errors import ModelError

_NOT_SIMULATED = (
    *("missing_values", "cluster", "sampling_weights", "bad_marker_crit"),
    *("sample_nobs", "sample_cov_rescale"),
)
_BY_VARIABLE = {
    "skewness": "of the observed variables",
    "kurtosis": "the excess over a normal variable's",
    "missing_rate": "the share of cells to lose",
}


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the seed, the level, and where the work runs."""
    options = parser.add_argument_group("run options")
    options.add_argument("--seed", type=int, help="repeat a run exactly")
    options.add_argument("--level", type=float, default=0.95, help="of intervals (default 0.95)")
    options.add_argument("--n-jobs", type=int, metavar="N", help="cores to use (default: all)")
    options.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    options.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar (default: in a terminal)",
    )


def run_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return those as the Python functions take them."""
    names = ("seed", "level", "n_jobs", "progress")
    return {name: getattr(args, name) for name in names} | {"client": args.scheduler}


def add_population_arguments(parser: argparse.ArgumentParser) -> None:
    """Add POPULATION and the options that shape its data."""
    parser.add_argument("population", metavar="POPULATION", help="lavaan syntax with values")
    options = parser.add_argument_group(
        "population options", "X is one number for all variables, or entries such as x1=2 x2=1."
    )
    options.add_argument("--groups", type=int, metavar="G", help="if the text does not say")
    options.add_argument(
        "--standardized", action="store_true", help="unwritten variances make each total 1"
    )
    for name, text in _BY_VARIABLE.items():
        flag = "--" + name.replace("_", "-")
        options.add_argument(flag, nargs="+", action="extend", metavar="X", help=text)
    options.add_argument("--missing-on", metavar="VARIABLE", help="lose more where this is high")


def population_inputs(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """Return the population's text and its options."""
    from propersem.data.read import read_model

    options = {name: getattr(args, name) for name in ("groups", "standardized", "missing_on")}
    options |= {name: _by_variable(name, getattr(args, name)) for name in _BY_VARIABLE}
    return read_model(args.population), options


def _by_variable(name: str, entries: list[str] | None) -> Any:
    if entries is None:
        return None
    pairs = [entry.rpartition("=") for entry in entries]
    try:
        values = [float(text) for _, _, text in pairs]
    except ValueError:
        values = []
    if values and all(variable for variable, _, _ in pairs):
        return {pair[0]: value for pair, value in zip(pairs, values, strict=True)}
    if len(values) != 1:
        flag = name.replace("_", "-")
        raise ModelError(f"--{flag} takes one number, or entries such as x1=0.5; got {entries}.")
    return values[0]


def sizes(text: str) -> int | tuple[int, ...]:
    """Read a sample size, or the groups' sizes with slashes between them."""
    found = tuple(map(int, text.split("/")))
    return found[0] if len(found) == 1 else found


def add_design_arguments(parser: argparse.ArgumentParser, replications: int) -> None:
    """Add POPULATION, MODEL, their options and those of the run."""
    add_population_arguments(parser)
    parser.add_argument("model", metavar="MODEL", help="the model to fit, in lavaan syntax")
    parser.add_argument(
        "--replications",
        type=int,
        default=replications,
        metavar="R",
        help=f"samples of each size (default {replications})",
    )
    add_option_arguments(parser, _NOT_SIMULATED)
    add_run_arguments(parser)


def design_inputs(args: argparse.Namespace) -> tuple[str, str, dict[str, Any]]:
    """Return the population, the model and all their options, as `study` takes them."""
    from propersem.data.read import read_model

    population, options = population_inputs(args)
    options |= options_of(args)
    options |= run_options(args) | {"kind": args.type, "replications": args.replications}
    return population, read_model(args.model), options


def add_save_argument(parser: argparse.ArgumentParser, what: str) -> None:
    """Add --save."""
    parser.add_argument("--save", metavar="FILE", help=f"write {what} to a .csv or .parquet file")


def check_save(args: argparse.Namespace) -> None:
    """Refuse, before any work, a file for --save that could not be written."""
    from propersem.cli.output_arguments import check_output

    if args.save is not None:
        check_output(args, args.save, ("csv", "parquet"))


def save(frame: Any, path: str) -> None:
    """Write a frame with every digit."""
    from propersem.output.files import whole_file

    with whole_file(path) as draft:
        write = frame.to_csv if path.lower().endswith(".csv") else frame.to_parquet
        write(draft, index=False)
