"""The lasso and its kin, which choose among paths and covariances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from propersem.errors import ModelError
from propersem.estimation.penalties.base import Penalty, check_positive
from propersem.estimation.problem import Problem
from propersem.kernels.arrays import Rule
from propersem.model.options import choice

if TYPE_CHECKING:
    from propersem.estimation.solve import Estimate

_KINDS = {
    "mcp": "the minimax concave penalty",
    "lasso": "the lasso",
    "adaptive": "the adaptive lasso",
}
MOST_POINTS = 1000


@dataclass(frozen=True)
class Lasso(Penalty):
    """Set needless paths and covariances to exactly 0, while `PMLE` keeps the fit proper.

    `on` names the candidates, by one entry or a list: "cross_loadings", "residual_covariances",
    "regressions", a label, or text such as "y ~ x1 + x2". `kind` is "mcp", "lasso" or "adaptive".
    Unless `lam` is given, it is chosen among `points` values by `criterion`: "ebic", "bic" or
    "aic". MCP stops shrinking at `gamma` times `lam`. `guard` is the `lam` of `PMLE`.
    """

    on: str | Sequence[str] = "cross_loadings"
    kind: str = "mcp"
    lam: float | None = None
    criterion: str = "ebic"
    points: int = 50
    gamma: float = 3.0
    guard: float | None = None

    name = "lasso"
    hyper_names = ("lam", "guard")
    has_gbic = False
    compiled = False
    advice = "Try a larger lam, fewer candidates, or kind='lasso'."

    def __post_init__(self) -> None:
        on = self.on.split(",") if isinstance(self.on, str) else self.on
        entries = tuple(on) if isinstance(on, Iterable) else ()
        if not entries or not all(isinstance(entry, str) for entry in entries):
            raise ModelError(f"on must be a string or a list of strings, not {self.on!r}.")
        object.__setattr__(self, "on", tuple(entry.strip() for entry in entries))
        object.__setattr__(self, "kind", choice("kind", self.kind, _KINDS))
        criterion = choice("criterion", self.criterion, ("ebic", "bic", "aic"))
        object.__setattr__(self, "criterion", criterion)
        for name in ("lam", "gamma", "guard"):
            check_positive(name, getattr(self, name))
        if self.gamma is None or (self.gamma != Lasso.gamma and self.kind != "mcp"):
            raise ModelError("gamma must be a number, and goes with kind='mcp'.")
        if self.points not in range(2, MOST_POINTS + 1):
            raise ModelError(f"points must be from 2 to {MOST_POINTS:,}, not {self.points!r}.")

    @property
    def description(self) -> str:  # type: ignore[override]
        """What the estimates use."""
        chosen = f", chosen by {self.criterion.upper()}" if self.lam is None else ""
        return f"{_KINDS[self.kind]} on standardised candidates{chosen}, and a variance guard"

    def rule(self, problem: Problem) -> Rule:
        raise ModelError(
            "The lasso chooses a model for each sample, so it cannot be applied to each draw. "
            "Use the model that it chose, fit.penalty.model."
        )

    def solve(self, problem: Problem) -> "Estimate":
        from propersem.estimation.lasso_path import solve_lasso

        return solve_lasso(problem, self)
