"""Structural equation models whose fits are always proper."""

from importlib import import_module
from typing import Any

from propersem.errors import DataError, ModelError, SemError, SemWarning
from propersem.version import __version__

# Each name loads on first use, so that importing the package costs nothing.
_HOMES = {
    "api.fits": ("cfa", "sem", "growth"),
    "api.comparison": ("compare", "invariance"),
    "api.panel": ("panel", "dynamic_panel_model"),
    "bayes.posterior": ("posterior", "prior_predictive"),
    "data.read": ("read",),
    "estimation.penalties.hirose": ("PMLE", "PMLE1", "PMLE2"),
    "estimation.penalties.lasso": ("Lasso",),
    "estimation.penalties.satorra": ("PMD",),
    "estimation.penalties.shrink": ("Shrink",),
    "output.report": ("report",),
    "output.export": ("table",),
    "results.fit": ("Fit",),
    "studies.bootstrap": ("bootstrap",),
    "studies.sample_size": ("sample_size",),
    "studies.simulate": ("simulate",),
    "studies.study": ("study",),
}
_HOME = {name: home for home, names in _HOMES.items() for name in names}
_MODULES = {"datasets": "datasets", "plot": "output.plot"}

__all__ = ["DataError", "ModelError", "SemError", "SemWarning", "__version__", *_HOME, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        found = import_module(f"{__name__}.{_MODULES[name]}")
    elif name in _HOME:
        found = getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return __all__
