"""The arguments that name a model, its data and its options, which most commands share."""

import argparse
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from propersem.errors import ModelError

if TYPE_CHECKING:
    from propersem.results.fit import Fit

_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
# Each is the option of the same name in Python, which checks its value.
_OPTIONS: dict[str, dict[str, Any]] = {
    "estimator": {"help": "ML (the default), MLR, MLM, MLMV, GLS, ULS, WLS, WLSMV, ..."},
    "missing": {"help": "listwise (the default), ml for FIML, or pairwise for ordinal items"},
    "missing_values": {**_LIST, "metavar": "CODE", "help": "codes such as -999"},
    "ordered": {**_LIST, "nargs": "*", "metavar": "COLUMN", "help": "ordinal items; alone, all"},
    "parameterization": {"help": "delta (the default) or theta, for ordinal items"},
    "group": {"metavar": "COLUMN", "help": "fit the groups that this column makes"},
    "group_label": {**_LIST, "metavar": "GROUP", "help": "the groups to fit, in this order"},
    "group_equal": {**_LIST, "metavar": "KIND", "help": "loadings, intercepts, residuals, ..."},
    "group_partial": {**_LIST, "metavar": "PARAMETER", "help": "exceptions, such as 'x3 ~ 1'"},
    "cluster": {"metavar": "COLUMN", "help": "use cluster-robust standard errors"},
    "sampling_weights": {"metavar": "COLUMN", "help": "weight the rows"},
    "std_lv": {**_SWITCH, "help": "fix factor variances to 1, not first loadings"},
    "meanstructure": {**_SWITCH, "help": "model the means too"},
    "orthogonal": {**_SWITCH, "help": "fix factor covariances to 0"},
    "fixed_x": {**_SWITCH, "help": "take covariates' moments as given (the default)"},
    "std_ov": {**_SWITCH, "help": "standardise the observed variables first"},
    "orthogonal_x": {**_SWITCH, "help": "fix the covariances of exogenous factors to 0"},
    "orthogonal_y": {**_SWITCH, "help": "fix those of endogenous factors to 0"},
    "conditional_x": {**_SWITCH, "help": "fit ordinal items given the covariates"},
    "auto_cov_y": {**_SWITCH, "help": "let the residuals of outcomes covary"},
    "auto_cov_lv_x": {**_SWITCH, "help": "let exogenous factors covary"},
    "auto_fix_first": {**_SWITCH, "help": "fix each factor's first loading to 1"},
    "auto_fix_single": {**_SWITCH, "help": "fix a lone indicator's error variance to 0"},
    "int_ov_free": {**_SWITCH, "help": "estimate observed variables' intercepts"},
    "int_lv_free": {**_SWITCH, "help": "estimate latent variables' intercepts"},
    "likelihood": {"help": "normal (the default) or wishart"},
    "information": {"help": "expected or observed"},
    "se": {"help": "the kind of standard errors, as in lavaan"},
    "test": {"help": "the kind of test, as in lavaan"},
    "bad_marker_crit": {
        "type": float,
        "metavar": "R",
        "help": "0 keeps every first indicator as marker",
    },
    "sample_nobs": {"type": int, "metavar": "N", "help": "DATA is a covariance matrix of N rows"},
    "sample_cov_rescale": {**_SWITCH, "help": "multiply that matrix by (N - 1) / N"},
}
_READING: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "the workbook's sheet, if several hold data"},
    "decimal": {"metavar": "MARK", "help": ". or , where the file leaves it unclear"},
    "encoding": {"metavar": "NAME", "help": "such as cp932, if not Unicode or Western Windows"},
    "names": {**_LIST, "metavar": "COLUMN", "help": "the columns of a file with no header"},
}


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    """Add DATA and the options for reading it."""
    parser.add_argument(
        "data", metavar="DATA", help="a CSV, Excel, SPSS, Stata, SAS or Parquet file"
    )
    options = parser.add_argument_group("reading options")
    for name, settings in _READING.items():
        options.add_argument(f"--{name}", **settings)


def data_of(args: argparse.Namespace, matrix: bool | None = None) -> Any:
    """Return the frame that DATA holds."""
    from propersem.data.read import read

    return read(args.data, matrix=matrix, **{name: getattr(args, name) for name in _READING})


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add MODEL, DATA, --type and lavaan's options."""
    parser.add_argument("model", metavar="MODEL", help="a text file of lavaan syntax")
    add_data_argument(parser)
    add_option_arguments(parser)


def add_option_arguments(parser: argparse.ArgumentParser, omit: Collection[str] = ()) -> None:
    """Add --type and lavaan's options, apart from those in `omit`."""
    options = parser.add_argument_group("model options")
    options.add_argument(
        "--type", choices=("sem", "cfa", "growth"), default="sem", help="the kind of model (sem)"
    )
    for name, settings in _OPTIONS.items():
        if name not in omit:
            options.add_argument("--" + name.replace("_", "-"), **settings)


def options_of(args: argparse.Namespace) -> dict[str, Any]:
    """Return those of lavaan's options that were given."""
    given = {name: value for name in _OPTIONS if (value := getattr(args, name, None)) is not None}
    return given | {"ordered": True} if given.get("ordered") == [] else given


def add_penalty_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --penalty and --hyper."""
    parser.add_argument(
        "--penalty",
        default="auto",
        help="auto (the default), none, pmle, pmle1, pmle2, pmd, shrink or lasso",
    )
    parser.add_argument(
        "--hyper", **_LIST, metavar="NAME=VALUE", help="the penalty's arguments, such as lam=0.01"
    )


def model_inputs(args: argparse.Namespace) -> tuple[str, Any, dict[str, Any]]:
    """Return the model's text, the data and the options, as the Python functions take them."""
    from propersem.data.read import read_model

    model, options = read_model(args.model), options_of(args)
    if "sample_nobs" in options:
        return model, None, options | {"sample_cov": data_of(args, matrix=True)}
    return model, data_of(args), options


def penalty_of(args: argparse.Namespace) -> Any:
    """Return the value of `penalty=` that --penalty and --hyper ask for."""
    from propersem.estimation.penalties import penalty_named

    if not args.hyper:
        return args.penalty
    given: dict[str, Any] = {}
    for entry in args.hyper:
        name, equals, text = entry.partition("=")
        if not equals:
            raise ModelError(f"--hyper takes NAME=VALUE, such as lam=0.01, not {entry!r}.")
        try:
            given[name] = float(text)
        except ValueError:
            given[name] = text
    return penalty_named(args.penalty, given)


def fit_of(args: argparse.Namespace) -> "Fit":
    """Fit the model that the model and penalty arguments describe."""
    from propersem.api import fits

    model, data, options = model_inputs(args)
    return getattr(fits, args.type)(model, data, penalty=penalty_of(args), **options)
