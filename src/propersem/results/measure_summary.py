"""The fit measures in a summary."""

from collections.abc import Iterator, Mapping

from propersem.estimation.solve import Estimate
from propersem.results.report import Block, Grid, Heading, number, p_value


def measure_blocks(estimate: Estimate, measures: Mapping[str, float]) -> Iterator[Block]:
    """Yield the test and the usual indices of a converged fit."""
    if not estimate.converged:
        return
    text = {name: number(value) for name, value in measures.items()}
    p = p_value(measures["pvalue"])
    yield Heading("Fit")
    yield Grid(
        [
            ["Free parameters", f"{measures['npar']:g}"],
            ["Chi-square", f"{text['chisq']} (df {measures['df']:g}{p and ', p '}{p})"],
            ["CFI, TLI", f"{text['cfi']}, {text['tli']}"],
            [
                "RMSEA [90%]",
                f"{text['rmsea']} [{text['rmsea.ci.lower']}, {text['rmsea.ci.upper']}]",
            ],
            ["SRMR", text["srmr"]],
            ["AIC, BIC", f"{text['aic']}, {text['bic']}"],
        ]
    )
