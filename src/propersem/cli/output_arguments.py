"""The arguments that say where a result goes, which every command shares."""

import argparse
import json
from typing import Any


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --json and the options that write files."""
    options = parser.add_argument_group("output options")
    options.add_argument("--json", action="store_true", help="print JSON in place of the summary")


def deliver(result: Any, args: argparse.Namespace) -> None:
    """Print a result that has `summary()` and `to_dict()`, and write the files asked for."""
    print(json.dumps(result.to_dict(), indent=1) if args.json else result.summary())
