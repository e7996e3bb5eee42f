"""Cure a real Heywood case in bundled data.

examples:
  propersem demo
  propersem demo --report demo.html
"""

import argparse

from propersem.cli.output_arguments import add_output_arguments, deliver

_ROWS = 50


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Fit the three-factor model to the first rows of Holzinger and Swineford's scores."""
    from propersem import datasets
    from propersem.api.fits import cfa

    model = datasets.HOLZINGER_SWINEFORD_MODEL
    if not args.json:
        print(
            f"The first {_ROWS} pupils of Holzinger and Swineford (1939), and the usual model:\n\n"
            f"{model}\n"
            f"In Python: ps.cfa(model, ps.datasets.holzinger_swineford().head({_ROWS}))\n",
            flush=True,
        )
    deliver(cfa(model, datasets.holzinger_swineford().head(_ROWS)), args)
