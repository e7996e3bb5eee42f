"""The works that a methods paragraph may cite."""

import re

_WORKS = {
    ("Asparouhov & Muthén", 2010): "Asparouhov, T., & Muthén, B. (2010). Simple second order "
    "chi-square correction. Mplus technical appendix.",
    ("Bollen & Stine", 1992): "Bollen, K. A., & Stine, R. A. (1992). Bootstrapping "
    "goodness-of-fit measures in structural equation models. Sociological Methods & Research, "
    "21(2), 205–229.",
    ("Browne", 1984): "Browne, M. W. (1984). Asymptotically distribution-free methods for the "
    "analysis of covariance structures. British Journal of Mathematical and Statistical "
    "Psychology, 37(1), 62–83.",
    ("Efron", 1987): "Efron, B. (1987). Better bootstrap confidence intervals. Journal of the "
    "American Statistical Association, 82(397), 171–185.",
    ("Efron & Tibshirani", 1993): "Efron, B., & Tibshirani, R. J. (1993). An introduction to the "
    "bootstrap. Chapman & Hall.",
    ("Hirose et al.", 2010): "Hirose, K., Kawano, S., Miike, D., & Konishi, S. (2010). "
    "Hyper-parameter selection in Bayesian structural equation models. Bulletin of Informatics "
    "and Cybernetics, 42, 55–70. doi:10.5109/25906",
    ("Hoffman & Gelman", 2014): "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: "
    "Adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593–1623.",
    ("Kolenikov & Bollen", 2012): "Kolenikov, S., & Bollen, K. A. (2012). Testing negative error "
    "variances: Is a Heywood case a symptom of misspecification? Sociological Methods & Research, "
    "41(1), 124–167.",
    ("Muthén", 1984): "Muthén, B. (1984). A general structural equation model with dichotomous, "
    "ordered categorical, and continuous latent variable indicators. Psychometrika, 49(1), "
    "115–132.",
    ("Rosseel", 2012): "Rosseel, Y. (2012). lavaan: An R package for structural equation "
    "modeling. Journal of Statistical Software, 48(2), 1–36.",
    ("Satorra", 2014): "Satorra, A. (2014, May 20). Bayesian SEM perspectives (from the hills of "
    "asymptotia) [Talk]. Modern Modeling Methods conference, University of Connecticut.",
    ("Satorra & Bentler", 1994): "Satorra, A., & Bentler, P. M. (1994). Corrections to test "
    "statistics and standard errors in covariance structure analysis. In A. von Eye & C. C. Clogg "
    "(Eds.), Latent variables analysis: Applications for developmental research (pp. 399–419). "
    "Sage.",
    ("Tibshirani", 1996): "Tibshirani, R. (1996). Regression shrinkage and selection via the "
    "lasso. Journal of the Royal Statistical Society, Series B, 58(1), 267–288.",
    ("Vehtari et al.", 2021): "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, "
    "P.-C. (2021). Rank-normalization, folding, and localization: An improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis, 16(2), 667–718.",
    ("White", 1982): "White, H. (1982). Maximum likelihood estimation of misspecified models. "
    "Econometrica, 50(1), 1–25.",
    ("Yuan & Bentler", 2000): "Yuan, K.-H., & Bentler, P. M. (2000). Three likelihood-based "
    "methods for mean and covariance structure analysis with nonnormal missing data. Sociological "
    "Methodology, 30(1), 165–200.",
    ("Zhang", 2010): "Zhang, C.-H. (2010). Nearly unbiased variable selection under minimax "
    "concave penalty. The Annals of Statistics, 38(2), 894–942.",
    ("Zou", 2006): "Zou, H. (2006). The adaptive lasso and its oracle properties. Journal of the "
    "American Statistical Association, 101(476), 1418–1429.",
}


def cited(text: str) -> list[str]:
    """Return the reference for each work that the text cites, as "A (2000)" or "(A, 2000)"."""
    text = " ".join(text.split()).replace(" and ", " & ")
    return [
        reference
        for (authors, year), reference in _WORKS.items()
        if re.search(rf"(?<!& ){re.escape(authors)}('s)?,? \(?{year}", text)
    ]
