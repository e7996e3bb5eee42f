"""The progress bar of long work."""

import sys

from tqdm.auto import tqdm

_DELAY = 1.5  # seconds; quick work shows no bar


def progress_bar(total: int | None, unit: str, show: bool | None = None) -> tqdm:
    """Return a bar on standard error, to use in a `with` and advance by `update(count)`.

    By default it shows in a terminal or a notebook, and keeps out of logs.
    """
    if show is None:
        show = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return tqdm(total=total, unit=f" {unit}", delay=_DELAY, leave=False, disable=not show)
