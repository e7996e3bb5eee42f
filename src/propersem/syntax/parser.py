"""Parse lavaan's model syntax."""

from propersem.errors import ModelError
from propersem.syntax import limits
from propersem.syntax.expressions import read_expression
from propersem.syntax.modifiers import merge, read_modifier
from propersem.syntax.statements import Formula, Modifiers, Statement, Syntax
from propersem.syntax.tokens import (
    FORMULAS,
    OPERATORS,
    RELATIONS,
    UNSUPPORTED,
    Run,
    is_name,
    is_number,
    split_lines,
    split_statements,
    unquoted,
)

_ZERO = Modifiers(value=(0.0,))

_Term = tuple[str, Modifiers | None, int]
"""A name ("" for a number), its modifiers, and the index of its token."""


def parse(text: str) -> Syntax:
    """Return the statements of a model, or raise a ModelError that points at the fault."""
    if not isinstance(text, str):
        raise ModelError(f"The model must be text in lavaan's syntax, not {type(text).__name__}.")
    limits.check(len(text), limits.TEXT_LENGTH, "characters")
    lines = split_lines(text)
    runs = split_statements(lines)
    parser = _Parser(runs)
    for run in runs:
        parser.read(run)
    if not parser.statements:
        raise ModelError("The model has no parameters. Write one such as 'f =~ x1 + x2 + x3'.")
    syntax = Syntax(
        lines,
        tuple(parser.statements.values()),
        tuple(parser.formulas),
        tuple(parser.latent),
        tuple(parser.blocks),
    )
    if 2 * len(syntax.statements) > limits.VARIABLES:
        limits.check(len(syntax.variables()), limits.VARIABLES, "observed variables")
        limits.check(len(syntax.latent), limits.VARIABLES, "factors")
    return syntax


class _Parser:
    """Collects statements, and merges those that name the same parameter."""

    def __init__(self, runs: list[Run]) -> None:
        self.statements: dict[tuple[int, str, str, str], Statement] = {}
        self.formulas: list[Formula] = []
        self.latent: dict[str, bool] = {}  # whether each is a phantom
        self.blocks: list[str] = []
        self.mentions = 0
        # Words before =~ can only be one factor's name, so that name may have spaces anywhere.
        self.spaced = {
            " ".join(run.tokens[: run.tokens.index("=~")])
            for run in runs
            if run.operator == "=~" and run.lines[0] == run.lines[run.tokens.index("=~")]
        }

    def read(self, run: Run) -> None:
        """Read one statement."""
        if run.operator in RELATIONS:
            self.relation(run)
        elif run.operator in FORMULAS:
            self.formulas.append(_formula(run))
            limits.check(len(self.formulas), limits.FORMULAS, "definitions and constraints")
        elif run.operator == ":":
            self.heading(run)
        elif run.operator:
            raise run.error(run.tokens.index(run.operator), UNSUPPORTED[run.operator])
        else:
            at = run.tokens.index("=") if "=" in run.tokens else 0
            raise run.error(at, "this statement needs an operator, such as =~, ~, ~~, := or ==.")

    def heading(self, run: Run) -> None:
        kind, name = run.tokens
        if kind != "group":
            raise run.error(0, f"'{kind}:' blocks are not supported; only 'group:' blocks are.")
        if self.statements and not self.blocks:
            raise run.error(0, "the first 'group:' must come before every parameter.")
        if not name:
            raise run.error(1, "'group:' needs a name or a number after it.")
        self.blocks.append(name.strip("`\"'"))

    def relation(self, run: Run) -> None:
        op, tokens, block = run.operator, run.tokens, len(self.blocks)
        middle = tokens.index(op)
        left, right = self.terms(run, 0, middle), self.terms(run, middle + 1, len(tokens))
        self.mentions += len(left) * len(right)
        limits.check(self.mentions, limits.ROWS, "parameters")
        for lhs, misplaced, lhs_at in left:
            if not lhs:
                raise run.unexpected(lhs_at, "a name")
            if misplaced:
                raise run.error(lhs_at, f"a modifier belongs on the right of {op}.")
            for rhs, modifiers, at in right:
                kind = op
                if not rhs:
                    kind, rhs, modifiers = _constant_term(run, lhs, modifiers, at)
                elif rhs == lhs and op in ("~", "=~"):
                    raise run.error(at, f"{lhs!r} cannot predict itself. Its variance takes ~~.")
                if op == "=~" and self.latent.setdefault(lhs, rhs == lhs) != (rhs == lhs):
                    raise run.error(at, f"{lhs!r} has indicators, so it cannot also be '=~ 0'.")
                key = (block, lhs, kind, rhs)
                if op == "~~" and (block, rhs, op, lhs) in self.statements:
                    key = (block, rhs, op, lhs)
                if old := self.statements.get(key):
                    new = old._replace(modifiers=merge(old.modifiers, modifiers, run, at))
                else:
                    new = Statement(
                        lhs, kind, rhs, modifiers, run.lines[at], run.columns[at], block
                    )
                self.statements[key] = new

    def terms(self, run: Run, at: int, end: int) -> list[_Term]:
        """Read the terms, joined by +, of one side of a relation."""
        tokens = run.tokens
        terms: list[_Term] = []
        while at <= end:
            stop = at + 1
            if (stop == end or (stop < end and tokens[stop] == "+")) and tokens[at].isidentifier():
                terms.append((tokens[at], None, at))
            else:
                modifiers = None
                while (stop := _piece_end(run, at, end)) < end and tokens[stop] != "+":
                    modifiers = merge(modifiers, read_modifier(run, at, stop), run, at)
                    at = stop + 1
                terms.append((self.name(run, at, stop), modifiers, at))
            at = stop + 1
        return terms

    def name(self, run: Run, first: int, end: int) -> str:
        """Return the name that ends a term, or "" if a number ends it."""
        words = run.tokens[first:end]
        if not words or not (is_name(words[0]) or is_number(words[0])):
            raise run.unexpected(first, "a name")
        if len(words) == 1:
            return unquoted(words[0]) if is_name(words[0]) else ""
        spaced = " ".join(words)
        if spaced in self.spaced and is_name(words[0]) and all(map(str.isalnum, _plain(words))):
            limits.check(len(spaced), limits.NAME_LENGTH, "characters in one name")
            return spaced
        raise _stray_token(run, first + 1)


def _plain(words: list[str]) -> list[str]:
    """Return the words without the dots and underscores that a name may hold."""
    return [word.replace("_", "").replace(".", "") for word in words]


def _piece_end(run: Run, first: int, end: int) -> int:
    """Return the index of the next + * or ? outside brackets, or `end`."""
    tokens = run.tokens
    opened: list[int] = []
    for at in range(first, end):
        token = tokens[at]
        if token == "(":
            opened.append(at)
        elif token == ")" and opened:
            opened.pop()
        elif token in OPERATORS:
            raise run.error(at, "a second operator. Start each statement on a line of its own.")
        elif not opened and token in ("+", "*", "?"):
            if at == first:
                raise run.unexpected(at, "a name")
            return at
    if opened:
        raise run.error(opened[-1], "this bracket is never closed.")
    return end


def _stray_token(run: Run, at: int) -> ModelError:
    """Explain a token that follows a name where only + can."""
    before, token = run.tokens[at - 1 : at + 1]
    if token == ":":
        message = (
            "interactions (a:b) are not supported. Add the product to the data as a column; "
            "if it is one already, put its name in backticks."
        )
    elif token == "-":
        message = "terms are joined by +. A name with a hyphen needs backticks, as in `x-1`."
    elif not (is_name(token) or is_number(token)):
        return run.unexpected(at, "+ or the end of the statement")
    elif run.lines[at] != run.lines[at - 1]:
        message = "this line needs an operator, or a + to continue the line before."
    elif is_number(before):
        message = f"write {before}*{token}, or put a name that starts with a digit in backticks."
    else:
        message = (
            f"a space cannot join {before!r} and {token!r}. Write {before} + {token} for two "
            f"variables, or `{before} {token}` in backticks for one."
        )
    return run.error(at, message)


def _constant_term(
    run: Run, lhs: str, modifiers: Modifiers | None, at: int
) -> tuple[str, str, Modifiers | None]:
    """Return the operator, right-hand side and modifiers for y ~ 1, y ~ 0 or f =~ 0."""
    value = float(run.tokens[at])
    if run.operator == "~" and value in (0, 1):
        return "~1", "", modifiers if value else merge(modifiers, _ZERO, run, at)
    if run.operator == "=~" and value == 0:
        return "=~", lhs, merge(modifiers, _ZERO, run, at)
    number = run.tokens[at]
    mend = f"{number}*1 for an intercept" if run.operator == "~" else f"{number}*name"
    raise run.error(at, f"a number cannot stand alone here. To fix a value, write {mend}.")


def _formula(run: Run) -> Formula:
    tokens = run.tokens
    middle = tokens.index(run.operator)
    if run.operator == ":=" and (middle != 1 or not is_name(tokens[0])):
        raise run.error(0, "the left of := must be one name.")
    left, right = read_expression(run, 0, middle), read_expression(run, middle + 1, len(tokens))
    lhs = unquoted(tokens[0]) if middle == 1 else "".join(tokens[:middle])
    rhs = "".join(tokens[middle + 1 :])
    return Formula(lhs, run.operator, rhs, left, right, run.lines[0], run.columns[0])
