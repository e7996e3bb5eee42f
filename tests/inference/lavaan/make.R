# Simulates data.csv, and writes lavaan's answers on it to answers.jsonl. Run it in this folder.
# Made with lavaan 0.7-2.
suppressMessages({library(lavaan); library(jsonlite)})
set.seed(1984)
n <- 400
site <- rep(c("north", "south"), c(130, 270))
school <- rep(1:40, each = 10)
age <- round(rnorm(n, 40, 10))
treated <- rbinom(n, 1, 0.4)
f <- rnorm(n, sd = 0.9) + rnorm(40, sd = 0.4)[school] + 0.02 * (age - 40) + 0.3 * (site == "south")
g <- 0.5 * f + 0.4 * treated + rnorm(n, sd = 0.8)
item <- function(factor, loading, ...) findInterval(loading * factor + rnorm(n, sd = 0.7), c(...))
score <- function(factor, mean = 0, unit = 1) round(mean + unit * (factor + 0.6 * rt(n, 6)), 1)
d <- data.frame(
  site, school, weight = round(runif(n, 0.5, 2) + (site == "north"), 1), age, treated,
  a1 = item(f, 0.8, -0.8, 0, 0.9), a2 = item(f, 0.7, -0.6, 0.2, 1),
  a3 = item(f, 0.6, -0.5, 0.6), a4 = item(f + 0.4 * g, -0.5, -0.9, -0.1, 0.7),
  b1 = item(g, 0.8, 0.2), b2 = item(g, 0.7, -0.3), b3 = item(g, 0.6, 0.6), b4 = item(g, 0.7, 0),
  x1 = score(f, 3), x2 = score(0.8 * f, 1, 2), x3 = score(0.7 * f + 0.2 * g),
  y1 = score(g, 5, 3), y2 = score(0.9 * g + 0.2 * treated, 2), y3 = score(0.7 * g)
)
for (t in 1:4) d[[paste0("t", t)]] <- score(f + 0.4 * (t - 1) * g, 0.3 * t + 0.1 * (t == 3))
for (t in 1:4) d[[paste0("w", t)]] <- item(f + 0.3 * (t - 1) * g, 0.8, -0.4, 0.7)
for (v in c("a1", "a2", "b1", "x1", "x2", "y1", "y2", "t4", "age")) {
  d[[paste0(v, "m")]] <- replace(d[[v]], runif(n) < 0.1 + 0.1 * (d$x3 > 0), NA)
}
d <- d[sample(n), ]
write.csv(d, "data.csv", row.names = FALSE, quote = FALSE, na = "")
d <- read.csv("data.csv")

two <- "f =~ x1 + x2 + x3\ng =~ y1 + y2 + y3"
gaps <- "f =~ x1m + x2m + x3\ng =~ y1m + y2m + y3"
mimic <- paste(two, "\nf ~ age\ng ~ f + treated")
mimic_gaps <- paste(gaps, "\nf ~ agem\ng ~ f + treated")
bound <- "f =~ x1 + a*x2 + b*x3\ng =~ y1 + c*y2 + e*y3\na == b + 1\nc == e^2 + 0.2\nr := a / c"
path <- "x1 ~ a*age + treated\ny1 ~ b*x1\ny2 ~ x1 + treated\nab := a*b"
lines <- "i =~ 1*t1 + 1*t2 + 1*t3 + 1*t4\ns =~ 0*t1 + 1*t2 + 2*t3 + 3*t4"
one <- "f =~ a1 + a2 + a3 + a4"
items <- paste(one, "\ng =~ b1 + b2 + b3 + b4")
scalar <- c("loadings", "intercepts")
cuts <- c("loadings", "thresholds")
# `also` names what to record besides estimates and measures; `within` is a model that nests it.
case <- function(model, ..., call = "sem", also = "", within = NULL) {
  list(call = call, model = model, options = list(...), also = also, within = within)
}
all <- "indices scores r2 standardized residuals"
# lavaan's scores of ordinal items are posterior modes only where the factors' means are 0.
unscored <- sub("scores", "", all)
cases <- list(
  plain = case(two, also = paste(all, "bartlett")),
  mimic = case(mimic, meanstructure = TRUE, also = all),
  groups = case(two, group = "site"),
  groups_scalar = case(two, group = "site", group.equal = scalar, also = all, within = "groups"),
  groups_chosen = case(two, group = "site", group.label = c("south", "north"), std.ov = TRUE),
  groups_wishart = case(two, group = "site", group.equal = scalar, likelihood = "wishart", also = "indices"),
  groups_gls = case(mimic, group = "site", group.equal = scalar, estimator = "GLS", also = "indices"),
  groups_wls = case(two, group = "site", group.equal = "loadings", estimator = "WLS"),
  groups_uls = case(two, group = "site", group.equal = scalar, estimator = "ULS", also = "indices"),
  groups_ulsmv = case(paste(two, "\nf + g ~ treated"), fixed.x = TRUE, group = "site", group.equal = scalar, estimator = "ULSMV"),
  groups_mlm = case(mimic, group = "site", estimator = "MLM"),
  groups_mlm_scalar = case(mimic, group = "site", group.equal = scalar, estimator = "MLM", within = "groups_mlm"),
  groups_mlmv = case(two, group = "site", estimator = "MLMV"),
  groups_mlmv_scalar = case(two, group = "site", group.equal = scalar, estimator = "MLMV", within = "groups_mlmv"),
  groups_weights = case(mimic, group = "site", group.equal = scalar, sampling.weights = "weight"),
  groups_clusters = case(two, group = "site", group.equal = "loadings", cluster = "school"),
  groups_fiml = case(mimic_gaps, group = "site", group.equal = scalar, missing = "ml", also = all),
  groups_fiml_mlr = case(mimic_gaps, group = "site", missing = "fiml", estimator = "MLR"),
  fiml_expected = case(gaps, missing = "ml", information = "expected", also = "scores bartlett"),
  fiml_free_x = case(mimic_gaps, missing = "ml", fixed.x = FALSE, estimator = "MLR"),
  fiml_x = case(mimic_gaps, missing = "ml.x"),
  fiml_weights = case(gaps, missing = "ml", sampling.weights = "weight"),
  fiml_clusters = case(gaps, missing = "ml", cluster = "school"),
  fiml_growth = case(paste(gsub("t4", "t4m", lines), "\ni + s ~ treated"), call = "growth", missing = "ml", estimator = "MLR"),
  mlr = case(two, estimator = "MLR"),
  mlr_constrained = case(bound, estimator = "MLR", within = "mlr", also = "standardized"),
  mlm_constrained = case(bound, estimator = "MLM"),
  mlmvs = case(mimic, estimator = "MLMVS"),
  mlr_inequality = case(sub("x2", "a*x2", paste(two, "\na > 2")), estimator = "MLR"),
  mlr_path = case(path, estimator = "MLR", also = all),
  mlr_saturated = case("x1 ~ a*age\ny1 ~ b*x1 + age\nab := a*b", estimator = "MLR"),
  mlm_free_x = case(path, estimator = "MLM", fixed.x = FALSE, auto.cov.y = FALSE),
  mlm_clusters = case(mimic, estimator = "MLM", cluster = "school"),
  weights_clusters = case(two, cluster = "school", sampling.weights = "weight"),
  robust_errors_only = case(mimic, se = "robust", test = "Satorra-Bentler"),
  observed = case(mimic, information = "observed", std.lv = TRUE),
  wls_means = case(lines, call = "growth", estimator = "WLS", also = "indices"),
  uls_adf = case(two, estimator = "ULS", se = "robust.sem"),
  dwls = case(two, estimator = "DWLS"),
  wlsmv = case(mimic, estimator = "WLSMV"),
  wls_fixed_x = case(paste(two, "\ng ~ age"), estimator = "WLS", fixed.x = TRUE),
  gls_weights = case(two, estimator = "GLS", sampling.weights = "weight"),
  growth_groups = case(lines, call = "growth", group = "site", group.equal = "residuals", estimator = "MLM", also = "indices scores"),
  switches = case(paste(two, "\nf ~~ 1*f\ng ~~ 1*g"), auto.fix.first = FALSE, orthogonal.x = TRUE),
  second_order = case(paste(two, "\nk =~ 1*f + 3*g"), also = "indices scores r2"),

  ordinal = case(paste(items, "\na1 ~~ a2"), also = "indices r2 standardized residuals"),
  ordinal_theta = case(items, parameterization = "theta", estimator = "WLSM", also = all),
  ordinal_wls = case(items, estimator = "WLS"),
  ordinal_binary = case("g =~ b1 + b2 + b3 + b4", estimator = "ULSMV", std.lv = TRUE),
  ordinal_mixed = case("f =~ a1 + x2 + a2 + a3\ng =~ y1 + b1 + b2", also = "scores"),
  ordinal_covariates = case("f =~ a1 + a2 + a3 + x2\nf ~ age + treated\na3 ~ treated", also = unscored),
  ordinal_mediation = case("a1 ~ a*age\nb1 ~ b*a1 + treated\ny1 ~ b1\nab := a*b", parameterization = "theta"),
  ordinal_mediation_delta = case("a1 ~ a*age + treated\nb1 ~ b*a1 + age\nab := a*b"),
  ordinal_constrained = case("f =~ a1 + l*a2 + l*a3\ng =~ b1 + p*b2 + q*b3\ng ~ f\np == q^2"),
  ordinal_pairwise = case("f =~ a1m + a2m + a3\ng =~ b1m + b2 + y1m", missing = "pairwise", also = "indices scores"),
  ordinal_listwise = case("f =~ a1m + a2m + a3 + b1m", estimator = "DWLS"),
  ordinal_unconditional = case(paste(one, "\nf ~ age + x1"), conditional.x = FALSE, fixed.x = FALSE),
  ordinal_clusters = case(one, cluster = "school"),
  ordinal_marker = case("f =~ b4 + a1 + a2 + a3", bad.marker.crit = 0.4),
  ordinal_groups = case(one, group = "site"),
  ordinal_metric = case(one, group = "site", group.equal = cuts, within = "ordinal_groups", also = unscored),
  ordinal_scalar = case(one, group = "site", group.equal = c(cuts, "intercepts"), within = "ordinal_metric"),
  ordinal_strict = case(one, group = "site", group.equal = c(cuts, "intercepts", "residuals"), parameterization = "theta"),
  ordinal_groups_covariates = case("f =~ a1 + a2 + a3 + x2\nf ~ age", group = "site", group.equal = "loadings"),
  ordinal_growth = case(call = "growth", paste(
    gsub("t", "w", lines), "i ~ 0*1\nw1 + w2 + w3 + w4 | u*t1 + v*t2",
    "w2 ~*~ NA*w2\nw3 ~*~ NA*w3\nw4 ~*~ NA*w4", sep = "\n"
  ))
)

fit_case <- function(case) {
  ordered <- grep("^[abw][0-9]", lavNames(lavParseModelString(case$model)), value = TRUE)
  fit <- suppressWarnings(do.call(case$call, c(list(case$model, d, ordered = ordered), case$options)))
  if (!lavInspect(fit, "converged")) stop("no convergence: ", toJSON(case))
  fit
}
fits <- lapply(cases, fit_case)

keyed <- function(rows, columns) {
  group <- if (is.null(rows$group)) as.integer(rows$op != ":=") else rows$group
  setNames(asplit(as.matrix(rows[columns]), 1), paste(rows$lhs, rows$op, rows$rhs, group, sep = ","))
}
first_scores <- function(fit, ...) {
  rows <- lavInspect(fit, "case.idx", drop.list.single.group = FALSE)
  scores <- lavPredict(fit, ..., drop.list.single.group = FALSE)
  last <- length(rows)
  setNames(asplit(scores[[last]][1:6, lavNames(fit, "lv"), drop = FALSE], 1), rows[[last]][1:6] - 1)
}
measures <- unique(unlist(lapply(fits, function(fit) names(suppressWarnings(fitMeasures(fit))))))

answer <- function(name) {
  fit <- fits[[name]]
  case <- cases[[name]]
  wants <- function(what) grepl(what, case$also)
  options <- setNames(case$options, gsub(".", "_", names(case$options), fixed = TRUE))
  options$ordered <- I(lavNames(fit, "ov.ord"))
  out <- list(name = name, call = case$call, model = case$model, options = options)
  rows <- parameterEstimates(fit, standardized = TRUE)
  out$rows <- keyed(rows[rows$est != 0, ], c("est", "se", "std.all"))
  out$measures <- unname(unclass(fitMeasures(fit))[measures])
  if (wants("indices")) out$indices <- keyed(head(modindices(fit, sort. = TRUE), 8), c("mi", "epc", "sepc.all"))
  if (wants("scores") && length(lavNames(fit, "lv"))) out$scores <- first_scores(fit)
  if (wants("bartlett")) out$bartlett <- first_scores(fit, method = "Bartlett")
  if (wants("r2")) out$r2 <- unname(unlist(lavTech(fit, "rsquare")))
  for (type in if (wants("standardized")) c("std.all", "std.lv", "std.nox")) {
    rows <- standardizedSolution(fit, type = type, remove.eq = TRUE)
    out$standardized[[type]] <- keyed(rows[rows$est.std != 0, ], c("est.std", "se"))
  }
  for (type in if (wants("residuals")) c("raw", "cor", "cor.bentler")) {
    found <- residuals(fit, type = type)
    if (lavInspect(fit, "ngroups") > 1) found <- found[[2]]
    out$residuals[[type]] <- unname(unclass(if (is.null(found$res.cov)) found$cov else found$res.cov)[, 1])
  }
  if (!is.null(case$within)) {
    test <- lavTestLRT(fits[[case$within]], fit)
    out$within <- list(case$within, test[2, "Chisq diff"], test[2, "Df diff"], test[2, "Pr(>Chisq)"])
  }
  toJSON(out, auto_unbox = TRUE, digits = I(5), na = "null")
}
writeLines(c(toJSON(measures), suppressWarnings(sapply(names(cases), answer))), "answers.jsonl")
