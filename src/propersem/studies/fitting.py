"""The user's whole procedure on many samples: in compiled code where it can, else one by one."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from propersem.errors import SemError
from propersem.estimation.penalties import Plan
from propersem.estimation.problem import Problem
from propersem.estimation.solve import Estimate, likelihood_constant, solve_problem
from propersem.inference.chi_square import chi_square, model_test
from propersem.inference.covariance import parameter_covariance
from propersem.inference.estimates import estimate_columns
from propersem.inference.intervals import limits
from propersem.inference.rows import row_values, standardised_values
from propersem.inference.signs import align, reflections
from propersem.kernels.arrays import (
    FROM_SAMPLE,
    INTERCEPT,
    NOT_CONVERGED,
    Array,
    NormalData,
    Rule,
)
from propersem.kernels.replicate import assess_stack, fit_stack
from propersem.kernels.stacks import Stack
from propersem.kernels.tuning import GBIC, HYPER
from propersem.model.ram import encode
from propersem.model.table import ParameterTable
from propersem.results.penalty_record import PenaltyRecord
from propersem.studies.executor import Executor, chunks_of
from propersem.studies.sources import Source

_SINGULAR = "The sample is singular: too few rows differ, or a column is constant."
_UNCONVERGED = "The fit did not converge."
_CHUNK_WORK, _CHUNK_MOST = 4e7, 250  # operations in one Newton step of each, and replications


class Fits(NamedTuple):
    """What became of some replications. The numbers of one that failed are NaN."""

    state: Array
    penalised: Array
    reasons: dict[int, str]  # of failure, by place
    numbers: dict[str, Array]  # gbic, each hyper-parameter, and perhaps chisq and pvalue
    rows: dict[str, Array]  # (replications, rows): est, and perhaps std_all, se, ci_lower, ci_upper


@dataclass(frozen=True, eq=False)
class Procedure:
    """A plan for the model of `problem`, and what to keep of each fit."""

    problem: Problem
    plan: Plan
    reference: Array  # the theta whose factors' signs all fits take
    standardise: bool = False
    test: bool = False
    level: float | None = None  # of intervals, if they and the test's p-value are wanted

    @property
    def hyper_names(self) -> tuple[str, ...]:
        """The names of the plan's hyper-parameters."""
        return self.plan.penalty.hyper_names if self.plan.penalty else ()

    @cached_property
    def compilable(self) -> bool:
        """Whether the kernels give all that is wanted, if the samples come as a stack."""
        problem, options = self.problem, self.problem.options
        usual = {options.se, options.test} <= {"standard", "none"} and problem.by_size is problem
        usual = usual and not problem.table.constraints
        ruled = self.plan.penalty is None or self.plan.penalty.compiled
        normal = isinstance(problem.data, NormalData) and not options.std_ov
        return ruled and normal and (self.level is None or usual)

    @cached_property
    def _rule(self) -> Rule:
        return self.plan.rule(self.problem)

    @cached_property
    def _reflects(self) -> bool:
        return bool(reflections(self.problem))

    def _aligned(self, thetas: Array) -> Array:
        return align(self.problem, thetas, self.reference) if self._reflects else thetas

    def on_stack(self, shape: NormalData, stack: Stack) -> Fits:
        """Fit a stack of samples in compiled code."""
        problem, penalty = self.problem, self.plan.penalty
        inputs = problem.ram, shape, stack, problem.constraints, self._rule
        thetas, state, penalised, chosen, modes, plains = fit_stack(*inputs)
        failed = state == NOT_CONVERGED
        untuned, start = failed | (penalised == 0), HYPER + len(self._rule.hyper)
        thetas[failed] = chosen[untuned] = modes[untuned] = np.nan
        thetas, modes[:, start:] = self._aligned(thetas), self._aligned(modes[:, start:])
        gbic = chosen[:, GBIC] + likelihood_constant(problem) * stack.n / problem.data.n
        numbers = {"gbic": gbic if penalty and penalty.has_gbic else gbic * np.nan}
        numbers |= dict(zip(self.hyper_names, chosen[:, HYPER:start].T, strict=False))
        rows = self._stack_rows(stack, thetas)
        if self.test or self.level:
            definitions = problem.table.definitions
            programs = encode([d.program for d in definitions], [True] * len(definitions))
            order = 2 if self.level and problem.options.se != "none" else 0
            observed = problem.options.information == "observed"
            values, errors = assess_stack(*inputs, thetas, modes, programs, order, observed)
            chisq = np.maximum(stack.n * (values - stack.saturated), 0.0)
            df = problem.n_moments - problem.table.n_free
            numbers["chisq"] = chisq
            if self.level:
                least = self._plain_chisq(shape, stack._replace(usable=~untuned), plains)
                numbers["pvalue"] = self._pvalues(np.fmin(chisq, least), df)
                se = self._row_errors(errors)
                lower, upper = limits(problem.table, rows["est"], se, self.level, ~untuned)
                rows |= {"se": se, "ci_lower": lower, "ci_upper": upper}
        for values in rows.values():
            values[failed] = np.nan
        places = np.flatnonzero(failed).tolist()
        reasons = {r: _UNCONVERGED if stack.usable[r] else _SINGULAR for r in places}
        return Fits(state, penalised > 0, reasons, numbers, rows)

    def _plain_chisq(self, shape: NormalData, stack: Stack, plains: Array) -> Array:
        """Return the plain fit's statistic in each usable sample, and NaN in the others."""
        problem = self.problem
        inputs = problem.ram, shape, stack, problem.constraints, Plan(None).rule(problem)
        if not self.plan.only_if_needed:
            plains = fit_stack(*inputs)[0]
        unpenalised = np.full((len(plains), HYPER + 1), np.nan)
        values, _ = assess_stack(*inputs, plains, unpenalised, encode([], []), 0, False)
        return stack.n * (values - stack.saturated)

    def _pvalues(self, statistic: Array | float, df: float) -> Array:
        options = self.problem.options
        tested = df > 0 and options.test != "none" and (options.calibrated or options.scaled)
        return chdtrc(df if tested else np.nan, np.maximum(statistic, 0.0))

    def _stack_rows(self, stack: Stack, thetas: Array) -> dict[str, Array]:
        """Return the rows' values, with fixed covariates at each sample's own moments."""
        problem, ram = self.problem, self.problem.ram
        est = row_values(problem, thetas)
        given = np.flatnonzero(problem.slot_of_row == FROM_SAMPLE)
        if len(given):
            cells, at = ram.cells.copy(), problem.cell_of_row[given]
            g, i = np.searchsorted(ram.bounds[:, 2], at, side="right"), cells["row"][at]
            is_mean = cells["kind"][at] == INTERCEPT
            j = np.where(is_mean, 0, cells["col"][at])
            est[:, given] = np.where(is_mean, stack.mean[:, g, i], stack.cov[:, g, i, j])
            cells["slot"][at] = ram.n_free + np.arange(len(at))  # they pass as further parameters
            problem = replace(problem, ram=ram._replace(cells=cells))
            thetas = np.ascontiguousarray(np.hstack([thetas, est[:, given]]))
        if not self.standardise:
            return {"est": est}
        return {"est": est, "std_all": standardised_values(problem, thetas)}

    def _row_errors(self, errors: Array) -> Array:
        slots, k = self.problem.slot_of_row, self.problem.table.n_free
        se = np.zeros((len(errors), len(slots) + errors.shape[1] - k))
        se[:, np.flatnonzero(slots >= 0)] = errors[:, slots[slots >= 0]]
        se[:, len(slots) :] = errors[:, k:]
        return se

    def one_by_one(self, problems: list[Problem | str]) -> Fits:
        """Fit each problem just as a single fit would. A string is the reason why there is none."""
        count, table = len(problems), self.problem.table
        width = len(table.rows) + len(table.definitions)
        scalars = ["gbic", *self.hyper_names, *["chisq"] * self.test]
        scalars += ["pvalue"] if self.level else []
        columns = ["est", *["std_all"] * self.standardise]
        columns += ["se", "ci_lower", "ci_upper"] if self.level else []
        fits = Fits(
            np.full(count, NOT_CONVERGED),
            np.zeros(count, bool),
            {r: problem for r, problem in enumerate(problems) if isinstance(problem, str)},
            {name: np.full(count, np.nan) for name in scalars},
            {name: np.full((count, width), np.nan) for name in columns},
        )
        for r, problem in enumerate(problems):
            if isinstance(problem, str):
                continue
            try:
                estimate = solve_problem(problem, self.plan)
                found = self._describe(estimate) if estimate.converged else None
            except (SemError, np.linalg.LinAlgError) as error:
                fits.reasons[r] = str(error)
                continue
            fits.state[r], fits.penalised[r] = estimate.state, estimate.penalty is not None
            if found is None:
                fits.reasons[r] = _UNCONVERGED
                continue
            for name, room in (fits.numbers | fits.rows).items():
                room[r] = found.get(name, np.nan)
        return fits

    def _describe(self, estimate: Estimate) -> dict[str, Array | float]:
        found: dict[str, Array | float] = {}
        if estimate.penalty is not None:
            record = PenaltyRecord(estimate)
            found |= {"gbic": record.gbic, **record.hyper}
        problem, thetas = estimate.problem, estimate.theta[None]
        if estimate.selection is None:
            thetas = self._aligned(thetas)
        else:
            ours = np.append(row_values(self.problem, self.reference[None])[0], 0.0)
            reference = ours[_places(problem.table, self.problem.table)][problem.first_rows]
            thetas = align(problem, thetas, reference)
        estimate = replace(estimate, theta=thetas[0])
        if self.test:
            found["chisq"] = chi_square(estimate).minimum
        if self.level:
            test = model_test(estimate)
            df = test.df if test.scaling is None else test.scaling.df
            found["pvalue"] = self._pvalues(test.scaled, df)
            rows = estimate_columns(estimate, parameter_covariance(estimate), self.level)
        else:
            rows = {"est": row_values(problem, thetas)[0]}
            rows["std_all"] = standardised_values(problem, thetas)[0]
        if estimate.selection is not None:  # this sample chose rows of its own; the others are 0
            places = _places(self.problem.table, problem.table)
            rows = {name: np.append(values, 0.0)[places] for name, values in rows.items()}
        return {**rows, **found}


def _places(wanted: ParameterTable, given: ParameterTable) -> list[int]:
    """Return where each row and definition of one table is in another, or -1."""
    place = {row[:4]: r for r, row in enumerate(given.rows)}
    defined = range(len(given.rows), len(given.rows) + len(given.definitions))
    return [*(place.get(row[:4], -1) for row in wanted.rows), *defined]


def fit_all(
    source: Source, procedure: Procedure, total: int, executor: Executor, unit: str
) -> Fits:
    """Run a procedure on a source's first `total` samples, and keep every result."""
    chunks = chunks_of(0, total, chunk_size(source, [procedure]))
    work, whole = partial(_fit_chunk, source, procedure), None
    for (_, span), part in executor.map(work, chunks, is_compiled(source, [procedure]), unit):
        whole = whole or Fits(
            np.zeros(total, np.int8),
            np.zeros(total, bool),
            {},
            {name: np.zeros(total) for name in part.numbers},
            {name: np.zeros((total, values.shape[1])) for name, values in part.rows.items()},
        )
        at, room = slice(span.start, span.stop), whole.numbers | whole.rows
        whole.state[at], whole.penalised[at] = part.state, part.penalised
        whole.reasons.update({span[r]: reason for r, reason in part.reasons.items()})
        for name, values in (part.numbers | part.rows).items():
            room[name][at] = values
    assert whole is not None
    return whole


def _fit_chunk(source: Source, procedure: Procedure, _: int, replications: range) -> Fits:
    return fit_samples(source, [procedure], replications)[0]


def is_compiled(source: Source, procedures: list[Procedure]) -> bool:
    """Return whether all the work is done in compiled code."""
    return source.shape is not None and all(procedure.compilable for procedure in procedures)


def chunk_size(source: Source, procedures: list[Procedure]) -> int:
    """Return a number of replications that takes little memory and a fraction of a second."""
    problem = source.problem
    k, p, blocks = problem.table.n_free, problem.ram.n_observed, len(problem.sample.blocks.share)
    work = k**3 / 6 + blocks * (4 * p**3 + 8 * k**2) + source.n_rows * (p * p / 10 + 20)
    most = _CHUNK_MOST if is_compiled(source, procedures) else _CHUNK_MOST // 10
    return max(1, min(most, int(_CHUNK_WORK / work)))


def fit_samples(source: Source, procedures: list[Procedure], replications: range) -> list[Fits]:
    """Run each procedure on the same samples."""
    shape = source.shape
    compiled = [shape is not None and procedure.compilable for procedure in procedures]
    with np.errstate(all="ignore"):
        stack = source.stack(replications) if any(compiled) else None
        problems = [] if all(compiled) else list(source.problems(replications))
        return [
            procedure.on_stack(shape, stack)
            if quick and shape and stack
            else procedure.one_by_one(problems)
            for procedure, quick in zip(procedures, compiled, strict=True)
        ]
