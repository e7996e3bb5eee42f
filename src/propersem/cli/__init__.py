"""The command line. Each module in `commands` is one command."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

from propersem.cli import commands
from propersem.cli.output_arguments import check_outputs
from propersem.errors import SemError
from propersem.version import __version__


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all commands.

    A command's module has a docstring (one line of help, then examples), `configure(parser)` and
    `run(args)`. It imports the rest of the package inside `run`, so that help is instant.
    """
    parser = argparse.ArgumentParser(
        prog="propersem",
        description="Structural equation models whose fits are always proper.",
        epilog="Start with 'propersem demo'. 'propersem COMMAND --help' shows a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"propersem {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for found in iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        purpose, _, examples = (module.__doc__ or "").partition("\n")
        command = choices.add_parser(
            found.name.replace("_", "-"),
            help=purpose,
            description=purpose,
            epilog=examples.strip(),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, or 2 for bad input, or 130 after Ctrl-C."""
    if argv is not None:
        return _run(argv)
    # Loading the libraries makes many objects and no garbage, and so does leaving.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack some letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    status = _run(sys.argv[1:])
    gc.freeze()
    return status


def _run(argv: Sequence[str]) -> int:
    parser = build_parser()
    if not argv:
        parser.print_help(sys.stderr)
        return 2
    args = parser.parse_args(argv)
    try:
        check_outputs(args)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            args.run(args)
        sys.stdout.flush()
    except SemError as error:
        _tell(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        _tell("stopped")
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _tell(message: str) -> None:
    print(f"propersem: {message}", file=sys.stderr)
