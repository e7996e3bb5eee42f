"""Build the parameter table of a model, with lavaan's defaults for cfa, sem and growth."""

from propersem.errors import ModelError, listing
from propersem.model.drafts import Draft, GroupDrafts, Key
from propersem.model.formulas import Compiler
from propersem.model.markers import movable_markers
from propersem.model.roles import Roles, find_roles
from propersem.model.spec import TableSpec
from propersem.model.table import ParameterTable
from propersem.model.ties import Ties, check_group_options, partial_keys
from propersem.syntax import limits
from propersem.syntax.statements import Syntax

__all__ = ["TableSpec", "build_table", "model_roles", "movable_markers"]


def build_table(syntax: Syntax, spec: TableSpec) -> ParameterTable:
    """Return the model's rows in lavaan's order, with its defaults, ties and constraints."""
    partial = {key for entry in spec.group_partial for key in partial_keys(entry)}
    drafts, roles = _drafts(syntax, spec, partial)
    check_group_options(spec, drafts)
    ties = Ties(syntax, drafts)
    ties.tie_labels()
    if spec.group_equal:
        ties.tie_groups(spec.group_equal, partial, roles)
    ties.fix_shared()
    formulas = ties.tie_equalities(syntax.formulas)
    n_free = ties.number_slots()
    limits.check(n_free, limits.FREE_PARAMETERS, "free parameters")
    _check_priors(syntax, drafts)
    compiler = Compiler(syntax, ties)
    definitions = compiler.definitions(formulas) if formulas else ()
    constraints = compiler.constraints(formulas) + compiler.bounds(drafts)
    rows = [draft.finished() for draft in drafts]
    return ParameterTable(
        tuple(rows),
        tuple(roles.observed),
        tuple(roles.loadings),
        tuple(roles.covariates),
        spec.n_groups,
        n_free,
        _has_means(syntax, spec, roles),
        definitions,
        tuple(constraints),
        _notes(syntax, spec, roles),
    )


def model_roles(syntax: Syntax) -> Roles:
    """Return the roles of the variables, which are those of the first block if there are blocks."""
    return find_roles([statement for statement in syntax.statements if statement.block < 2])


def _has_means(syntax: Syntax, spec: TableSpec, roles: Roles) -> bool:
    if spec.meanstructure or spec.kind == "growth" or syntax.has_intercepts:
        return True
    ordinal = spec.categories.keys() - roles.covariates
    return not ordinal.isdisjoint(roles.observed)


def _drafts(syntax: Syntax, spec: TableSpec, partial: set[Key]) -> tuple[list[Draft], Roles]:
    """Return the rows of all groups, and the roles of the variables in the first."""
    blocks = [list(syntax.statements)]
    if syntax.blocks:
        if len(syntax.blocks) != spec.n_groups:
            raise ModelError(
                f"The model has {len(syntax.blocks)} 'group:' block(s) and the data have "
                f"{spec.n_groups} group(s). Give group=, and write one block for each group."
            )
        blocks = [[] for _ in syntax.blocks]
        for statement in syntax.statements:
            blocks[statement.block - 1].append(statement)
    statements = blocks[0]
    first = roles = find_roles(statements)
    means = _has_means(syntax, spec, first)
    drafts: list[Draft] = []
    for group in range(1, spec.n_groups + 1):
        if syntax.blocks and group > 1:
            statements = blocks[group - 1]
            roles = find_roles(statements)
            _check_same_variables(first, roles, syntax.blocks[group - 1])
        rows = GroupDrafts(syntax, spec, roles, group, partial)
        rows.fill(statements, means)
        drafts += rows.rows.values()
        limits.check(len(drafts), limits.ROWS, "parameters")
    return drafts, first


def _check_same_variables(first: Roles, other: Roles, block: str) -> None:
    for what, ours, theirs in (
        ("observed variables", first.observed, other.observed),
        ("factors", first.loadings, other.loadings),
        ("covariates", first.covariates, other.covariates),
    ):
        if odd := sorted(set(ours) ^ set(theirs)):
            raise ModelError(
                f"Groups with different {what} are not supported: 'group: {block}' differs "
                f"from the first block in {listing(odd)}."
            )


def _check_priors(syntax: Syntax, drafts: list[Draft]) -> None:
    """Refuse a prior that would apply to nothing."""
    with_prior = [row for row in drafts if row.prior]
    used = {row.source for row in with_prior if row.slot >= 0}
    for row in with_prior:
        if row.source and row.source not in used:
            message = f"'{row.name}' is not free, so it cannot have a prior. NA* frees a marker."
            raise syntax.error(row.source, message)


def _notes(syntax: Syntax, spec: TableSpec, roles: Roles) -> tuple[str, ...]:
    """Say where lavaan's rules give a model that its author may not expect."""
    notes = []
    if len(syntax.blocks) > 1:
        notes.append(
            f"The blocks {listing(syntax.blocks)} go to the groups by position, not by name."
        )
    elif spec.n_groups > 1:
        written = [s.modifiers.label for s in syntax.statements if s.modifiers]
        if plain := dict.fromkeys(label[0] for label in written if len(label) == 1 and label[0]):
            notes.append(
                f"A single label makes its parameter equal across groups: {listing(plain)}. "
                "Write c(a1, a2)* to give each group its own."
            )
    if roles.modelled and len(roles.modelled) + len(roles.covariates) > 1:
        notes.append(
            f"The model names a variance, covariance or mean of {listing(roles.modelled)}. "
            "Such a predictor is not a fixed covariate, and covaries with others only as written."
        )
    if (
        spec.kind == "growth"
        and roles.covariates
        and not (spec.fixed_x or spec.defaults.int_ov_free)
    ):
        notes.append(
            f"With fixed_x=False, growth fixes the mean of {listing(roles.covariates)} to 0. "
            f"Write '{roles.covariates[0]} ~ 1' to free it."
        )
    if spec.categories and spec.parameterization == "delta" and "residuals" in spec.group_equal:
        notes.append(
            "group_equal='residuals' leaves out the ordinal items, whose residual variances are "
            "derived. parameterization='theta' holds them equal."
        )
    return tuple(notes)
