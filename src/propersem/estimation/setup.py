"""From model text, data and options to a Problem."""

from dataclasses import dataclass, replace
from typing import Any

from propersem.data.columns import as_frame
from propersem.data.from_moments import gather_matrices, sample_from_matrices
from propersem.data.from_rows import group_levels, sample_from_frame
from propersem.errors import DataError, ModelError, warn
from propersem.estimation.identification import check_identified
from propersem.estimation.problem import Problem
from propersem.model.build import TableSpec, build_table, movable_markers
from propersem.model.markers import choose_markers
from propersem.model.options import Options, resolve_options
from propersem.model.table import ParameterTable
from propersem.syntax.parser import parse
from propersem.syntax.statements import Syntax


@dataclass(frozen=True, slots=True)
class Setup:
    """An identified problem with the markers as written, and what it was built from."""

    problem: Problem
    syntax: Syntax
    spec: TableSpec

    def with_moved_markers(self) -> Problem | None:
        """Return the problem that lavaan fits when a marker is poor, or None if none is."""
        problem = self.problem
        sample, options = problem.sample, problem.options
        if not options.bad_marker_crit:
            return None
        candidates = movable_markers(self.syntax, self.spec)
        markers = choose_markers(
            candidates, problem.data.cov, sample.names, options.bad_marker_crit
        )
        if not markers:
            return None
        table = build_table(self.syntax, replace(self.spec, markers=markers))
        notes = tuple(
            f"The marker of {factor} moved from {candidates[factor][0]} to {marker}, as in lavaan, "
            "because it hardly correlates with the other indicators' total. "
            "bad_marker_crit=0 keeps it."
            for factor, marker in markers.items()
        )
        return problem.with_table(replace(table, notes=table.notes + notes))


def set_up(
    kind: str, model: str, data: Any, given: dict[str, Any], *, identify: bool = True
) -> Setup:
    """Read the model and the data. `given` holds the options, and any sample_cov and its kin."""
    given = dict(given)
    cov, nobs, mean = (
        given.pop(name, None) for name in ("sample_cov", "sample_nobs", "sample_mean")
    )
    options, syntax = resolve_options(kind, given), parse(model)
    if (data is None) == (cov is None):
        raise DataError("Give either data, or sample_cov with sample_nobs.")
    frame = None if data is None else as_frame(data, options.missing_values)
    if frame is None or frame.attrs.get("matrix"):
        _refuse_without_rows(options)
        matrices = gather_matrices(frame if cov is None else cov, nobs, mean)
        has_means = matrices.means is not None
        spec = _spec(options, len(matrices.covs), has_means)
        table = build_table(syntax, spec)
        if table.meanstructure and not has_means:
            raise DataError("The model has a mean structure, so it needs sample_mean.")
        sample = sample_from_matrices(matrices, _wanted(syntax, table), options)
    else:
        if nobs is not None or mean is not None or given.get("sample_cov_rescale") is not None:
            raise DataError(
                "sample_nobs, sample_mean and sample_cov_rescale go with sample_cov, not with rows."
            )
        groups = group_levels(frame, options.group)
        spec = _spec(options, len(groups[1]), len(groups[1]) > 1)
        table = build_table(syntax, spec)
        sample = sample_from_frame(frame, _wanted(syntax, table), table.covariates, groups, options)
    for message in sample.warnings:
        warn(message)
    problem = Problem.of(table, sample, options)
    if identify:
        check_identified(problem)
    return Setup(problem, syntax, spec)


def _spec(options: Options, n_groups: int, means_by_default: bool) -> TableSpec:
    about_means = not {"intercepts", "means"}.isdisjoint(options.group_equal)
    if options.meanstructure is False and (about_means or options.kind == "growth"):
        raise ModelError("This model is about means, so meanstructure cannot be False.")
    default = means_by_default or about_means
    return TableSpec(
        kind=options.kind,
        n_groups=n_groups,
        meanstructure=default if options.meanstructure is None else options.meanstructure,
        std_lv=options.std_lv,
        orthogonal=options.orthogonal,
        fixed_x=options.fixed_x,
        group_equal=options.group_equal,
        group_partial=options.group_partial,
    )


def _wanted(syntax: Syntax, table: ParameterTable) -> dict[str, int]:
    lines = syntax.variables()
    if not table.observed:
        raise ModelError("The model has no observed variables.")
    return {name: lines[name] for name in table.observed}


def _refuse_without_rows(o: Options) -> None:
    needs = {
        "WLS": o.discrepancy == "WLS",
        f"missing={o.missing!r}": o.missing != "listwise",
        "missing_values": o.missing_values is not None,
        "group": o.group is not None,
        "cluster": o.cluster is not None,
        "sampling_weights": o.sampling_weights is not None,
        f"se={o.se!r}": o.se not in ("none", "standard", "robust.sem.nt"),
        f"test={o.test!r}": o.test not in ("none", "standard", "browne.residual.nt"),
    }
    for what, needed in needs.items():
        if needed:
            raise DataError(f"{what} needs raw rows; you gave only a covariance matrix.")
