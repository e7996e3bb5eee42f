"""The syntax of Satorra's (2014) multiple-indicator dynamic panel model."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

from propersem.errors import ModelError
from propersem.syntax import limits
from propersem.syntax.tokens import is_name


def dynamic_panel_model(
    indicators: int | Sequence[str] = 3,
    waves: int = 4,
    *,
    varying: Sequence[str] = ("X",),
    constant: Sequence[str] = ("Z1", "Z2"),
    tied: bool = True,
    correlated: bool = False,
) -> str:
    """Return syntax for `sem`, in which F_t = f0 + f_t + γX_t + w_t and f_t = ρf_(t-1) + v_t.

    `indicators` is their number or their stems, and `varying` holds the stems of the predictors
    of F_t: a column is named by its stem and its wave, as y11 and X1 are. `constant` names the
    predictors of the permanent part f0.

    With `tied`, as in the talk, all indicators share one error variance, and all but the first
    one loading. With `correlated`, f0's disturbance covaries with the varying predictors.
    """
    _check_count("waves", waves, 3)
    if isinstance(indicators, str) or not isinstance(indicators, Sequence):
        _check_count("indicators", indicators, 1)
        joint = "_" if max(indicators, waves) > 9 else ""  # type: ignore[type-var,operator]
        indicators = [f"y{k + 1}{joint}" for k in range(indicators)]  # type: ignore[arg-type]
    stems, varying, constant = map(_names, (indicators, varying, constant))
    _check_count("indicators", len(stems), 1)
    times = range(1, waves + 1)
    columns = [*(f"{stem}{t}" for stem in (*stems, *varying) for t in times), *constant]
    limits.check(len(columns), limits.VARIABLES, "observed variables")
    names = [*columns, "f0", *(f"{letter}{t}" for letter in "Ff" for t in times)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ModelError(f"Two variables would be named {twice!r}. Choose other stems.")
    if correlated and not varying:
        raise ModelError("correlated=True needs a varying predictor.")
    lines = [*_measurement(stems, times, tied), *_dynamics(times, varying, constant)]
    if correlated:  # which makes them endogenous, so their covariances must be written out
        for j, stem in enumerate(varying):
            label = _numbered("phi", j, varying)
            lines.append("f0 ~~ " + " + ".join(f"{label}*{stem}{t}" for t in times))
        rest = columns[len(stems) * waves :]
        lines += [f"{name} ~~ {' + '.join(rest[j:])}" for j, name in enumerate(rest)]
    return "\n".join(lines) + "\n"


def _measurement(stems: list[str], times: range, tied: bool) -> Iterator[str]:
    loadings = ["1", *(f"l{2 if tied else k + 1}" for k in range(1, len(stems)))]
    for t in times:
        yield f"F{t} =~ " + " + ".join(f"{a}*{y}{t}" for a, y in zip(loadings, stems, strict=True))
    for k, stem in enumerate(stems):
        # A lone indicator's error cannot be told from w_t.
        label = "0" if len(stems) == 1 else "ve" if tied else f"ve{k + 1}"
        yield "; ".join(f"{stem}{t} ~~ {label}*{stem}{t}" for t in times)


def _dynamics(times: range, varying: list[str], constant: list[str]) -> Iterator[str]:
    yield "f0 =~ " + " + ".join(f"1*F{t}" for t in times)
    yield "; ".join(f"f{t} =~ 1*F{t}" for t in times)
    for j, stem in enumerate(varying):
        yield "; ".join(f"F{t} ~ {_numbered('gamma', j, varying)}*{stem}{t}" for t in times)
    yield "; ".join(f"f{t} ~ rho*f{t - 1}" for t in times[1:])
    if constant:
        yield "f0 ~ " + " + ".join(f"beta{j + 1}*{name}" for j, name in enumerate(constant))
    yield f"f0 ~~ v0*f0 + 0*f{times[-1] if constant else 1}"
    yield "; ".join(f"f{t} ~~ {'vv' if t > 1 else 'vf1'}*f{t}" for t in times)
    yield "; ".join(f"F{t} ~~ vw*F{t}" for t in times)


def _numbered(label: str, j: int, among: list[str]) -> str:
    return label if len(among) == 1 else f"{label}{j + 1}"


def _check_count(what: str, count: Any, least: int) -> None:
    if not (isinstance(count, Integral) and least <= int(count) <= limits.VARIABLES):
        raise ModelError(
            f"{what} must be a whole number from {least} to {limits.VARIABLES:,}, not {count!r}."
        )


def _names(given: Any) -> list[str]:
    names = [given] if isinstance(given, str) else list(given or ())
    for name in names:
        if not (isinstance(name, str) and is_name(f"{name}1")):
            raise ModelError(f"{name!r} cannot be a name: use letters, digits, '_' and '.'.")
    return names
