"""Cut a model's text into tokens, and the tokens into one run for each statement."""

import re
from itertools import accumulate

from propersem.errors import ModelError
from propersem.syntax import limits
from propersem.syntax.statements import located

RELATIONS = frozenset({"=~", "~", "~~", "|", "~*~"})
FORMULAS = frozenset({":=", "==", "<", ">"})
UNSUPPORTED = {
    "<~": "composites (<~) are not supported. Use a factor (=~), or a phantom and regressions.",
    "|~": "instruments (|~) are not supported.",
}
OPERATORS = RELATIONS | FORMULAS | set(UNSUPPORTED)

# A name may hold any character outside ASCII, since \w would split words at their vowel signs.
_NAME = r"[^\s\x00-\x2d/0-9:-@\[-^`{-\x7f][^\s\x00-\x2d/:-@\[-^`{-\x7f]*"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_QUOTED = r"""`[^`]*`|"[^"]*"|'[^']*'"""
_TOKEN = re.compile(rf"({_NUMBER}|{_NAME}|= ?~|~\*~|~ ?~|[<|]~|[:=<>]=|\*\*|[#!].*|{_QUOTED}|\S)")
_WHOLE_NAME = re.compile(rf"(?!\.[0-9]){_NAME}|`[^`]+`")
_WHOLE_NUMBER = re.compile(_NUMBER)
_SPELLINGS = {"= ~": "=~", "~ ~": "~~", "<=": "<", ">=": ">", "**": "^"}
_BLOCK = re.compile(r"\s*(group|level|block|class)\s*:(?!=)([^#!;]*)")
_BACKTICKS = re.compile(r"(`[^`]*`)")
_LOOK_ALIKES = {
    ord(character): meant
    for meant, characters in {
        "~": "\u02dc\u223c\uff5e\u2053\u301c",
        "-": "\u2212\u2010\u2011\u2012\u2013\u2014\uff0d",
        '"': "\u201c\u201d\u201e",
        "'": "\u2018\u2019",
        "*": "\u2217\u00d7\uff0a",
        "+": "\uff0b",
        "=": "\uff1d",
        "<": "\u2264",
        ">": "\u2265",
        " ": "\u00a0\u202f\u200b\u2060\ufeff",
    }.items()
    for character in characters
}


class Run:
    """The tokens of one statement, with the line and column of each."""

    __slots__ = ("columns", "lines", "operator", "source", "tokens")

    def __init__(self, source: tuple[str, ...]) -> None:
        self.source = source
        self.tokens: list[str] = []
        self.lines: list[int] = []
        self.columns: list[int] = []
        self.operator = ""  # ":" for a block's heading, whose tokens are its kind and its name

    def error(self, at: int, message: str) -> ModelError:
        """Return an error that points at token `at`, or just past the last token."""
        last = min(at, len(self.tokens) - 1)
        column = self.columns[last] + (len(self.tokens[last]) if at > last else 0)
        return located(self.source[self.lines[last] - 1], self.lines[last], column, message)

    def unexpected(self, at: int, wanted: str) -> ModelError:
        """Return the error for finding token `at` in place of `wanted`."""
        if at >= len(self.tokens):
            return self.error(at, f"the statement ends where {wanted} should follow.")
        token = self.tokens[at]
        if token in ("'", '"', "`"):
            return self.error(at, f"this {token} is never closed.")
        return self.error(at, f"expected {wanted}, but found {token!r}.")


def is_name(token: str) -> bool:
    """Return whether a token is a name, bare or in backticks."""
    return token.isidentifier() or _WHOLE_NAME.fullmatch(token) is not None


def is_number(token: str) -> bool:
    """Return whether a token is a number."""
    return _WHOLE_NUMBER.fullmatch(token) is not None


def is_string(token: str) -> bool:
    """Return whether a token is text in quotes."""
    return len(token) > 1 and token[0] in "\"'"


def unquoted(token: str) -> str:
    """Return a name or string without its backticks or quotes."""
    return token[1:-1] if token[0] in "`\"'" else token


def split_lines(text: str) -> tuple[str, ...]:
    """Return the lines of `text`, with look-alike characters outside backticks read as meant."""
    lines = text.removeprefix("\ufeff").splitlines()
    if not text.isascii():
        for number, line in enumerate(lines):
            parts = _BACKTICKS.split(line)
            parts[::2] = [part.translate(_LOOK_ALIKES) for part in parts[::2]]
            lines[number] = "".join(parts)
    return tuple(lines)


def split_statements(source: tuple[str, ...]) -> list[Run]:
    """Return a run for each statement. A line without an operator continues the one before."""
    runs: list[Run] = []
    for number, line in enumerate(source, 1):
        parts = _TOKEN.split(line)
        tokens = parts[1::2]
        if tokens and tokens[-1][0] in "#!":
            tokens.pop()
        if not tokens:
            continue
        columns = list(accumulate(map(len, parts), initial=1))[1 : 2 * len(tokens) : 2]
        if len(line) > limits.NAME_LENGTH:
            limits.check(max(map(len, tokens)), limits.NAME_LENGTH, "characters in one name")
        if not _SPELLINGS.keys().isdisjoint(tokens):
            tokens = [_SPELLINGS.get(token, token) for token in tokens]
        first = 0
        if ";" in tokens:
            for end in [at for at, token in enumerate(tokens) if token == ";"]:
                _add(runs, source, number, tokens[first:end], columns[first:end])
                first = end + 1
        _add(runs, source, number, tokens[first:], columns[first:])
    return runs


def _add(
    runs: list[Run], source: tuple[str, ...], line: int, tokens: list[str], columns: list[int]
) -> None:
    """Start a run with part of a line, or continue the last run."""
    if not tokens:
        return
    operator = ""
    for token in tokens:
        if token in OPERATORS:
            operator = token
            break
    else:
        if ":" in tokens and (heading := _BLOCK.match(source[line - 1], columns[0] - 1)):
            operator = ":"
            tokens, columns = [heading[1], heading[2].strip()], [columns[0], heading.start(2) + 1]
    if not runs or runs[-1].operator == ":" or (operator and runs[-1].operator) or operator == ":":
        runs.append(Run(source))
        if tokens[0] == operator and len(runs) > 1:
            _hand_over(runs[-2], runs[-1])
    run = runs[-1]
    run.tokens += tokens
    run.columns += columns
    run.lines += [line] * len(tokens)
    run.operator = run.operator or operator


def _hand_over(run: Run, following: Run) -> None:
    """Move a run's last line to the next run, which starts with an operator and lacks a left."""
    first = run.lines.index(run.lines[-1])
    if first and run.operator not in run.tokens[first:]:
        following.tokens, following.lines = run.tokens[first:], run.lines[first:]
        following.columns = run.columns[first:]
        del run.tokens[first:], run.lines[first:], run.columns[first:]
