"""Sections of text, tables and figures as HTML."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

from matplotlib.figure import Figure

from propersem.output.figures import rendered
from propersem.results.report import Block, Grid, block_html

# The page runs no script and fetches nothing, and the browser is told to hold it to that.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MEDIA = {"svg": "image/svg+xml", "png": "image/png"}
_ZOOM = 1.2


class Image(NamedTuple):
    """A figure, and the words that say what it shows."""

    figure: Figure
    caption: str
    kind: str  # svg, or png for one with very many points


class Code(NamedTuple):
    """Text whose lines and spaces matter."""

    text: str


Piece = Block | Image | Code


def page(title: str, sections: Mapping[str, Sequence[Piece]]) -> str:
    """Return the page, without the sections that are empty."""
    filled = {name: pieces for name, pieces in sections.items() if pieces}
    links = (f'<a href="#{name.lower()}">{name}</a>' for name in filled)
    body = (
        "\n".join(
            [f'<section id="{name.lower()}"><h2>{name}</h2>', *map(_html, pieces), "</section>"]
        )
        for name, pieces in filled.items()
    )
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<title>{escape(title)}</title>\n<link rel="icon" href="data:,">',
            f"<style>\n{style}</style>\n</head>\n<body>",
            f"<h1>{escape(title)}</h1>\n<nav>{' '.join(links)}</nav>",
            *body,
            "</body>\n</html>\n",
        ]
    )


def _html(piece: Piece) -> str:
    if isinstance(piece, Code):
        return f"<pre>{escape(piece.text)}</pre>"
    if isinstance(piece, Image):
        source = b64encode(rendered(piece.figure, piece.kind, 180)).decode()
        width, height = (round(96 * _ZOOM * size) for size in piece.figure.get_size_inches())
        caption = escape(piece.caption)
        return (
            f'<figure><figcaption>{caption}</figcaption><img alt="{caption}" width="{width}" '
            f'height="{height}" src="data:{_MEDIA[piece.kind]};base64,{source}"></figure>'
        )
    html = block_html(piece)
    return f'<div class="table">{html}</div>' if isinstance(piece, Grid) else html
