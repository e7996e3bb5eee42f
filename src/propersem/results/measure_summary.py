"""The fit measures in a summary."""

import math
from collections.abc import Iterator, Mapping

from propersem.estimation.solve import Estimate
from propersem.inference.small_sample import tested
from propersem.model.options import Options
from propersem.results.report import Block, Grid, Heading, number, p_value

_TESTS = {
    "satorra.bentler": "Satorra-Bentler",
    "yuan.bentler.mplus": "Yuan-Bentler",
    "scaled.shifted": "Scaled and shifted",
    "mean.var.adjusted": "Mean and variance adjusted",
    "browne.residual.nt": "Browne's residual test (normal)",
    "browne.residual.adf": "Browne's residual test (ADF)",
}
_ERRORS = {
    "robust.sem": "robust (Satorra-Bentler)",
    "robust.sem.nt": "sandwich, for normal data",
    "robust.huber.white": "robust (Huber-White)",
}
_WORTH_SHOWING = 0.975  # the ratio of a small-sample test to the one that it corrects


def measure_blocks(estimate: Estimate, measures: Mapping[str, float]) -> Iterator[Block]:
    """Yield the test and the usual indices of a converged fit."""
    if not estimate.converged:
        return
    options = estimate.problem.options
    rows = [["Free parameters", f"{measures['npar']:g}"]]
    rows += _test_rows(options, measures)
    for suffix, kind in (("", ""), (".scaled", "Scaled "), (".robust", "Robust ")):
        rows += _index_rows(measures, suffix, kind)
    for title, names in (
        ("SRMR", ["srmr"]),
        ("Log likelihood", ["logl"]),
        ("AIC, BIC", ["aic", "bic"]),
    ):
        if _known(measures, names[0]):
            rows.append([title, ", ".join(number(measures[name]) for name in names)])
    if options.se in _ERRORS:
        by_cluster = f", by cluster ({options.cluster})" if options.cluster else ""
        rows.append(["Standard errors", _ERRORS[options.se] + by_cluster])
    yield Heading("Fit")
    yield Grid(rows)


def _known(measures: Mapping[str, float], name: str) -> bool:
    return not math.isnan(measures.get(name, math.nan))


def _test_rows(options: Options, measures: Mapping[str, float]) -> Iterator[list[str]]:
    def row(title: str, suffix: str) -> list[str]:
        df = tested(measures, "df.scaled" if suffix and "df.scaled" in measures else "df")
        p = measures[f"pvalue{suffix}"]
        tail = "" if math.isnan(p) else f", p {p_value(p)}"
        statistic = number(tested(measures, f"chisq{suffix}"))
        return [title, f"{statistic} (df {round(df, 2):g}{tail})"]

    if not _known(measures, "chisq"):
        return
    test = options.test
    main = _TESTS[test] if options.residual_based else "Chi-square"
    penalised = "chisq.plain" in measures
    yield row(f"{main} of the plain fit" if penalised else main, "")
    if _known(measures, "chisq.browne"):
        yield row(_TESTS[test], ".browne")
    if _known(measures, "chisq.scaled") and measures["df"]:
        title, text = row(_TESTS[test], ".scaled")
        yield [title, f"{text}, scaling factor {number(tested(measures, 'chisq.scaling.factor'))}"]
    corrected = tested(measures, "chisq.scaled" if "chisq.scaled" in measures else "chisq")
    if measures.get("chisq.swain", math.inf) < _WORTH_SHOWING * corrected:
        for name in ("swain", "bartlett", "yuan"):
            if _known(measures, f"chisq.{name}"):
                yield row(f"Small-sample ({name.title()})", f".{name}")
    if penalised:
        yield [f"{main} at the penalised estimates", number(measures["chisq"])]


def _index_rows(measures: Mapping[str, float], suffix: str, kind: str) -> Iterator[list[str]]:
    def text(name: str) -> str:
        return number(measures[name + suffix])

    if _known(measures, f"cfi{suffix}"):
        yield [f"{kind}CFI, TLI", f"{text('cfi')}, {text('tli')}"]
    if _known(measures, f"rmsea{suffix}"):
        interval = f"[{text('rmsea.ci.lower')}, {text('rmsea.ci.upper')}]"
        yield [f"{kind}RMSEA [90%]", f"{text('rmsea')} {interval}"]
