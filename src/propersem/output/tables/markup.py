"""Tables as LaTeX and Markdown."""

import html
import re

from propersem.output.tables.content import SYMBOLS, Table

_ROWS_ON_A_PAGE = 36
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        # Braces stop ligatures, and stop the \\ of the row above from reading an argument.
        **{char: "{" + char + "}" for char in "[]*-`"},
        **{chr(0x3B1 + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split())},
        **{char: f"${char}$" for char in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        '"': r"\texttt{\char34}",
        "\u0394": r"$\Delta$",
        "\u2020": r"\textsuperscript{\dag}",
        "\u2192": r"$\rightarrow$",
        "\u2194": r"$\leftrightarrow$",
        "\u2212": "$-$",
        "\ufffd": "{?}",
    }
)


def _latex(text: str) -> str:
    return text.translate(_LATEX)


def to_latex(table: Table) -> str:
    """Return a booktabs table; one too long for a page is a longtable."""
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    header = [rf"\textit{{{h}}}" if h in SYMBOLS else _latex(h) for h in table.printed_header]
    head = [r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
    body: list[str] = []
    indent = ""
    for row in table.printed_rows():
        if isinstance(row, str):
            body += [r"\addlinespace"] * bool(body)
            body.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\textit{{{_latex(row)}}}}} \\*")
            indent = r"\quad "
        else:
            body.append(indent + " & ".join(map(_latex, row)) + r" \\")
    caption = [rf"\caption{{{_latex(table.title)}}}"] if table.title else []
    note = _latex(" ".join(table.notes))
    notes = [
        rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize\textit{{Note.}} {note}}}"
    ]
    notes *= bool(note)
    if len(body) > _ROWS_ON_A_PAGE:
        first = [*(line + r" \\" for line in caption), *head, r"\endfirsthead"]
        lines = [
            r"% Needs \usepackage{booktabs, longtable}, and two runs to align its columns",
            rf"\begin{{longtable}}{{{columns}}}",
        ]
        lines += [*first, *head, r"\endhead", r"\bottomrule", r"\endfoot"]
        lines += [*body, r"\end{longtable}", *notes]
    else:
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", r"\centering", *caption]
        lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\bottomrule"]
        lines += [r"\end{tabular}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _markdown(text: str) -> str:
    text = html.escape(text.strip(), quote=False).replace("&lt; .", "< .").replace("&gt; .", "> .")
    return re.sub(r"[\\`*_\[\]|$~^]", r"\\\g<0>", text)


def to_markdown(table: Table) -> str:
    """Return a pipe table, padded so that it also reads well as plain text."""
    header = [f"*{h}*" if h in SYMBOLS else _markdown(h) for h in table.printed_header]
    rows = [
        [f"**{_markdown(row)}**" if row else ""] + [""] * (len(header) - 1)
        if isinstance(row, str)
        else list(map(_markdown, row))
        for row in table.printed_rows()
    ]
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    layout = list(zip(widths, table.numeric, strict=True))
    rule = ["-" * (width - 1) + (":" if right else "-") for width, right in layout]
    template = "| " + " | ".join(f"{{:{'>' if right else '<'}{w}}}" for w, right in layout) + " |"
    parts = [f"**{_markdown(table.title)}**"] if table.title else []
    parts.append("\n".join(template.format(*row) for row in (header, rule, *rows)))
    if table.notes:
        parts.append(f"*Note.* {_markdown(' '.join(table.notes))}")
    return "\n\n".join(parts) + "\n"
