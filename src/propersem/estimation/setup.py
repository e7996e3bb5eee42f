"""From model text, data and options to a Problem."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from propersem.data.categories import ordered_names
from propersem.data.columns import as_frame, match_names
from propersem.data.from_moments import gather_matrices, sample_from_matrices
from propersem.data.from_rows import group_levels, sample_from_frame
from propersem.data.sample import Sample
from propersem.errors import DataError, ModelError, warn
from propersem.estimation.identification import check_identified
from propersem.estimation.problem import Problem
from propersem.model.build import TableSpec, build_table, model_roles, movable_markers
from propersem.model.markers import choose_markers
from propersem.model.options import Options, check_options, resolve_options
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
            candidates,
            problem.statistics.given_covariates() if problem.statistics else problem.data.cov,
            sample.names,
            options.bad_marker_crit,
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
    given, syntax = check_options(given), parse(model)
    if (data is None) == (cov is None):
        raise DataError("Give either data, or sample_cov with sample_nobs.")
    frame = None if data is None else as_frame(data, given.get("missing_values"))
    roles = model_roles(syntax)
    if not roles.observed:
        raise ModelError("The model has no observed variables.")
    lines = syntax.variables()
    wanted = {name: lines[name] for name in roles.observed}
    if frame is None or frame.attrs.get("matrix"):
        if given.get("ordered"):
            raise DataError("ordered needs raw rows; you gave only a covariance matrix.")
        options = resolve_options(kind, given)
        _refuse_without_rows(options)
        matrices = gather_matrices(frame if cov is None else cov, nobs, mean)
        spec = _spec(options, len(matrices.covs), matrices.means is not None)
        table = build_table(syntax, spec)
        if table.meanstructure and matrices.means is None:
            raise DataError("The model has a mean structure, so it needs sample_mean.")
        sample = sample_from_matrices(matrices, wanted, options)
    else:
        if nobs is not None or mean is not None or "sample_cov_rescale" in given:
            raise DataError(
                "sample_nobs, sample_mean and sample_cov_rescale go with sample_cov, not with rows."
            )
        options, sample = _from_rows(kind, syntax, roles.covariates, frame, wanted, given)
        spec = _spec(
            options, len(sample.labels), len(sample.labels) > 1, _categories(sample, options)
        )
        table = build_table(syntax, spec)
    if "parameterization" in given and not options.ordered:
        raise ModelError("parameterization applies to ordinal items, and the model has none.")
    for message in sample.warnings:
        warn(message)
    problem = Problem.of(table, sample, options)
    if identify:
        check_identified(problem)
    return Setup(problem, syntax, spec)


def _spec(
    options: Options,
    n_groups: int,
    means_by_default: bool,
    categories: dict[str, int] | None = None,
) -> TableSpec:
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
        categories=categories or {},
        parameterization=options.parameterization,
        defaults=options.defaults,
    )


def _from_rows(
    kind: str,
    syntax: Syntax,
    covariates: list[str],
    frame: pd.DataFrame,
    wanted: dict[str, int],
    given: dict[str, Any],
) -> tuple[Options, Sample]:
    """Return the options, which depend on whether any item is ordinal, and the sample."""
    columns = dict(zip(wanted, match_names(wanted, frame.columns.tolist()), strict=True))
    listed = given.get("ordered")
    ordered = set(ordered_names(frame, columns, listed))
    if listed is True:
        ordered.difference_update(covariates)
    elif listed is not False:
        ordered.update(s.lhs for s in syntax.statements if s.op == "|" and s.lhs in wanted)
    items = tuple(name for name in wanted if name in ordered and name not in covariates)
    options = resolve_options(kind, given | {"ordered": items})
    groups = group_levels(frame, options.group, options.group_label)
    in_order = [name for name in wanted if name in ordered]
    return options, sample_from_frame(frame, columns, covariates, in_order, groups, options)


def _categories(sample: Sample, options: Options) -> dict[str, int]:
    assert sample.rows is not None
    columns = sample.rows.columns
    return {
        name: int(np.fmax.reduce(columns[sample.names.index(name)], initial=0)) + 1
        for name in options.ordered
    }


def _refuse_without_rows(o: Options) -> None:
    needs = {
        "WLS": o.discrepancy == "WLS",
        "std_ov": o.std_ov,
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
