# Records lavaan's parameter table for each model in a file of JSON lines, on simulated data.
# Usage: Rscript make.R tables.jsonl
# A line holds `model` and `options`; this script adds or replaces `observed` and `rows`.
suppressMessages(library(lavaan))
set.seed(1)
n <- 600
common <- rnorm(n)
columns <- c(paste0("x", 1:9), paste0("y", 1:6), paste0("u", 1:4))
data <- as.data.frame(sapply(columns, function(name) common + rnorm(n)))
for (name in c("u1", "u2", "u3")) data[[name]] <- ordered(findInterval(data[[name]], c(-0.5, 0.5)))
data$u4 <- ordered(data$u4 > 0)

# A row reads "lhs op rhs,group,label,state". The state is #k for the kth distinct free
# parameter, a fixed value, or "sample" for a fixed covariate's moment.
describe <- function(table) {
  ties <- table[table$op == "==", ]
  table <- table[!table$op %in% c("==", "<", ">", ":="), ]
  set <- seq_len(nrow(table))
  for (i in seq_len(nrow(ties))) {
    sides <- c(ties$lhs[i], ties$rhs[i])
    rows <- which(table$plabel %in% sides | table$label %in% sides)
    if (all(sides %in% c(table$plabel, table$label))) set[set %in% set[rows]] <- min(set[rows])
  }
  table$label[is.na(table$label)] <- ""
  free <- table$free > 0
  state <- ifelse(is.na(table$ustart), "sample", sprintf("%g", table$ustart))
  state[free] <- paste0("#", match(set[free], unique(set[free])))
  paste(trimws(paste(table$lhs, table$op, table$rhs)), table$block, table$label, state, sep = ",")
}

record <- function(line) {
  case <- jsonlite::fromJSON(line)[c("model", "options")]
  options <- case$options
  kind <- if (is.null(options$kind)) "sem" else options$kind
  if (!is.null(options$n_groups)) {
    data$g <- rep_len(seq_len(options$n_groups), n)
    options$group <- "g"
  }
  options$kind <- options$n_groups <- NULL
  names(options) <- gsub("_", ".", names(options))
  quick <- list(do.fit = FALSE, h1 = FALSE, baseline = FALSE, se = "none",
                test = "none", bad.marker.crit = 0)
  fit <- try(suppressWarnings(do.call(kind, c(list(case$model, data), quick, options))), TRUE)
  if (!inherits(fit, "try-error")) {
    case$observed <- paste(lavNames(fit), collapse = " ")
    case$rows <- paste(describe(parTable(fit)), collapse = ";")
  }
  jsonlite::toJSON(case, auto_unbox = TRUE)
}

path <- commandArgs(trailingOnly = TRUE)[1]
writeLines(vapply(readLines(path), record, ""), path)
