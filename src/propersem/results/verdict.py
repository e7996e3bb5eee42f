"""The sentences that open a fit's summary: whether to trust it, and what the penalty did."""

import math
from collections.abc import Mapping

from propersem.estimation.solve import Estimate, unpenalised
from propersem.inference.causes import LEVEL, try_offences
from propersem.inference.fragility import find_fragilities
from propersem.inference.offences import Offence, find_offences
from propersem.kernels.arrays import FRAGILE, IMPROPER, NOT_CONVERGED
from propersem.results.penalty_record import PenaltyRecord
from propersem.results.report import Paragraph

_MOST_OFFENCES = 8


def fault(estimate: Estimate) -> str:
    """Complete "The fit ..." with what is wrong, or return nothing if it is sound."""
    if estimate.state == NOT_CONVERGED:
        return "did not converge"
    if estimate.state == IMPROPER:
        return f"is improper: {_listed(find_offences(estimate)) or 'an error variance is 0'}"
    if estimate.state == FRAGILE:
        why = _listed(find_fragilities(estimate)) or "it lies at the edge of what is possible"
        return f"is proper only on paper: {why}"
    return ""


def _listed(offences: list[Offence]) -> str:
    texts = [offence.text for offence in offences]
    if len(texts) > _MOST_OFFENCES:
        texts[_MOST_OFFENCES:] = [f"and {len(texts) - _MOST_OFFENCES} more"]
    return "; ".join(texts)


def alarm(estimate: Estimate) -> str:
    """Return the warning that an improper or unconverged result carries, or nothing."""
    if estimate.proper:
        return ""
    text = f"The fit {fault(estimate)}."
    if not estimate.converged:
        text += " The numbers shown are where the search stopped, not estimates."
    if estimate.problem.options.discrepancy == "ULS" and not estimate.converged:
        text += " ULS weighs columns by their units; if these differ much, use std_ov=True."
    if estimate.penalty is None:
        return f"{text} The default, penalty='auto', looks for a proper fit."
    return f"{text} {estimate.penalty.advice}"


def penalty_sentence(estimate: Estimate) -> str:
    """Say which penalty the estimates use, and at what strength."""
    assert estimate.penalty is not None
    record = PenaltyRecord(estimate)
    hyper = ", ".join(f"{name} = {value:.4g}" for name, value in record.hyper.items())
    gbic = "" if math.isnan(record.gbic) else f", GBIC = {record.gbic:.2f}"
    return (
        f"The estimates use {estimate.penalty.description}: penalty '{record.name}', {hyper}{gbic}."
    )


def misfit_alerts(plain: Estimate) -> list[Paragraph]:
    """Return the signs, in a plain fit, that the model is wrong. A penalty must not hide them."""
    return [
        Paragraph(
            f"The model looks misspecified. In the plain fit {trial.offence.text}, by more than "
            f"sampling error explains (z = {trial.z:.2f}, p {p_phrase(trial.pvalue)}). "
            "A penalty does not mend a wrong model; see diagnose().",
            alert=True,
        )
        for trial in try_offences(plain)
        if trial.pvalue < LEVEL
    ]


def poor_fit(measures: Mapping[str, float]) -> str:
    """Say so if both the test and RMSEA reject the model. The test is the most careful at hand."""
    pvalue, rmsea = (
        next((measures[name] for name in names if name in measures), math.nan)
        for names in (("pvalue.swain", "pvalue.scaled", "pvalue"), ("rmsea.scaled", "rmsea"))
    )
    if not (pvalue < 0.01 and rmsea > 0.08):
        return ""
    return f"The model fits poorly (p {p_phrase(pvalue)}, RMSEA = {rmsea:.3f}), so it may be wrong."


def p_phrase(value: float) -> str:
    """Return "= 0.032" or "< 0.001"."""
    return "< 0.001" if value < 0.001 else f"= {value:.3f}"


def verdict(estimate: Estimate) -> list[Paragraph]:
    """Return the verdict on a fit."""
    paragraphs = []
    if estimate.plain is not None:
        text = f"The plain fit {fault(estimate.plain)}. penalty=None gives that fit."
        paragraphs.append(Paragraph(text, alert=True))
    if estimate.penalty is not None:
        paragraphs.append(Paragraph(penalty_sentence(estimate)))
    if not estimate.proper:
        paragraphs.append(Paragraph(alarm(estimate), alert=True))
    elif estimate.penalty is not None:
        paragraphs.append(Paragraph("The penalised fit converged and is proper."))
    elif estimate.state == FRAGILE:
        paragraphs.append(Paragraph(f"The fit converged, but {fault(estimate)}.", alert=True))
    else:
        paragraphs.append(Paragraph("The fit converged and is proper. No penalty was applied."))
    return paragraphs + misfit_alerts(unpenalised(estimate))
