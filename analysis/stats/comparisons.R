# Repeats the planned comparisons of a DermStudy analysis. Needs R and its lme4 package.
# Run it in the folder that holds the reads: Rscript <this file>
suppressPackageStartupMessages(library(lme4))

reads <- read.csv(@@{data_file}, colClasses = "character", na.strings = "", encoding = "UTF-8",
                  check.names = FALSE)
names(reads) <- tolower(trimws(sub("^\ufeff", "", names(reads))))
# A spreadsheet-safe export puts an apostrophe before a label that starts like a formula.
reads$arm <- sub("^'([-=+@])", "\\1", trimws(reads$arm))
if ("seconds" %in% names(reads)) {
  reads$seconds <- as.numeric(reads$seconds)
  reads$seconds[reads$seconds <= 0] <- NA
}
if ("correct" %in% names(reads)) {
  reads$correct <- ifelse(is.na(reads$correct), NA, 1 * (tolower(reads$correct) %in% c("1", "1.0", "true", "yes")))
} else if (all(c("truth", "answer") %in% names(reads))) {
  reads$correct <- ifelse(is.na(reads$truth), NA, 1 * (!is.na(reads$answer) & tolower(reads$answer) == tolower(reads$truth)))
}

# ---- Mixed models: one coefficient for each arm ----

fit_model <- function(formula, by_arm, penalised) {
  outcome <- all.vars(formula)[1]
  data <- reads[!is.na(reads[[outcome]]), ]
  arms <- unique(data$arm)
  data$arm <- factor(match(data$arm, arms))
  if (by_arm) for (at in seq_along(arms)) {
    data[[paste0("in", at)]] <- 1 * (data$arm == at)
    formula <- update(formula, sprintf(". ~ . + (0 + in%d | reader)", at))
  }
  design <- model.matrix(nobars(formula), data)
  tight <- list(rhoend = 1e-8, maxfun = 1e5)
  control <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = tight)
  if (outcome == "seconds") {
    fit <- if (is.null(findbars(formula))) lm(formula, data) else
      lmer(formula, data, control = lmerControl("bobyqa", optCtrl = tight, check.nobs.vs.nRE = "ignore"))
    theta <- numeric()
  } else if (penalised || is.null(findbars(formula))) {
    fit <- fit_penalised(formula, data, design, control, weight = penalised * ncol(design) / nrow(unique(design)))
    theta <- fit$theta
  } else {
    fit <- glmer(formula, data, binomial, control = control)
    theta <- getME(fit, "theta")
  }
  list(
    arms = arms, data = data, design = design, theta = theta,
    beta = if (inherits(fit, "merMod")) fixef(fit) else fit$coefficients,
    covariance = if (inherits(fit, c("merMod", "lm"))) as.matrix(vcov(fit)) else fit$covariance
  )
}

# Where an arm is all right or all wrong, add half a right and half a wrong answer for each coefficient.
fit_penalised <- function(formula, data, design, control, weight) {
  theta <- numeric()
  deviance_at <- function(beta) -2 * sum(plogis((2 * data$correct - 1) * design %*% beta, log.p = TRUE))
  if (!is.null(findbars(formula))) {
    parts <- glFormula(formula, data, binomial, control = control)
    deviance_at <- do.call(mkGlmerDevfun, c(parts, list(control = control)))
    deviance_at <- updateGlmerDevfun(deviance_at, parts$reTrms)
    theta <- setNames(parts$reTrms$theta / 2, paste(names(parts$reTrms$cnms), parts$reTrms$cnms, sep = "."))
  }
  fixed <- length(theta) + seq_len(ncol(design))
  rows <- unique(design)
  objective <- function(point) {
    logits <- rows %*% point[fixed]
    deviance_at(c(abs(point[-fixed]), point[fixed])) / 2 + weight * sum(log1p(exp(logits)) - logits / 2)
  }
  best <- optim(c(theta, rep(0, ncol(design))), objective, method = "BFGS",
                control = list(reltol = 1e-12, maxit = 1000), hessian = TRUE)
  list(coefficients = best$par[fixed], theta = best$par[-fixed], covariance = solve(best$hessian)[fixed, fixed])
}

by_model <- function(model, arm, baseline, outcome) {
  at <- match(c(arm, baseline), model$arms)
  rows <- rbind(colMeans(model$design), colMeans(model$design))
  rows[, seq_along(model$arms)] <- diag(length(model$arms))[at, ]
  means <- drop(rows %*% model$beta)
  covariance <- rows %*% model$covariance %*% t(rows)
  df <- min(sapply(at, function(one) length(unique(model$data$reader[model$data$arm == one])))) - 1
  test <- t_test(means[1] - means[2], sum(covariance * c(1, -1, -1, 1)), df)
  difference <- rep(NA, 3)
  if (outcome == "correct") {
    # Average over readers and cases, and take the range over the confidence ellipse of the two logits.
    own <- grepl("\\.in[0-9]+$", names(model$theta))
    in_pair <- names(model$theta) %in% paste0("reader.in", at)
    spread <- sqrt(sum(model$theta[!own]^2) + sum(model$theta[in_pair]^2) / 2)
    accuracy <- function(logit) integrate(function(z) plogis(logit + spread * z) * dnorm(z), -Inf, Inf)$value
    gain <- function(logits) accuracy(logits[1]) - accuracy(logits[2])
    difference[1] <- gain(means)
    if (df >= 1) {
      angles <- seq(0, 2 * pi, length.out = 361)
      ellipse <- means + qt(0.975, df) * t(chol(covariance)) %*% rbind(cos(angles), sin(angles))
      difference[2:3] <- range(apply(ellipse, 2, gain))
    }
  }
  c(difference, exp(test[1:3]), test[4:5])
}

# ---- Obuchowski-Rockette-Hillis, on the cases that a reader answered in both arms ----

by_orh <- function(arm, baseline) {
  layer <- function(name) {
    own <- reads[reads$arm == name, ]
    tapply(own$correct, list(factor(own$reader, unique(reads$reader)), factor(own$case, unique(reads$case))), mean)
  }
  first <- layer(arm) + 0 * layer(baseline)
  second <- layer(baseline) + 0 * layer(arm)
  pairs <- rowSums(!is.na(first))
  kept <- pairs >= max(min(max(pairs), @@{fewest_reads}), 2)
  first <- first[kept, , drop = FALSE]
  second <- second[kept, , drop = FALSE]
  difference <- orh(first - second)
  odds <- lapply(list(first, second), function(scores) {
    accuracy <- mean(rowMeans(scores, na.rm = TRUE))
    count <- sum(!is.na(scores))
    extreme <- accuracy %in% c(0, 1)
    if (extreme) accuracy <- (accuracy * count + 0.5) / (count + 1)
    list(logit = qlogis(accuracy), scaled = scores / (accuracy * (1 - accuracy)),
         extra = extreme * (2 + 1 / (count + 0.5)))
  })
  ratio <- orh(odds[[1]]$scaled - odds[[2]]$scaled)
  test <- t_test(difference$value, difference$variance, difference$df)
  log_odds <- t_test(odds[[1]]$logit - odds[[2]]$logit, ratio$variance + odds[[1]]$extra + odds[[2]]$extra,
                     if (is.na(test[5])) 0 else ratio$df)
  c(pmax(pmin(test[1:3], 1), -1), exp(log_odds[1:3]), test[4:5])
}

orh <- function(scores) {
  means <- rowMeans(scores, na.rm = TRUE)
  counts <- rowSums(!is.na(scores))
  pulls <- (scores - means) / sqrt(counts * (counts - 1))
  pulls[is.na(pulls)] <- 0
  covariance <- tcrossprod(pulls)
  between <- var(means) / length(means)
  variance <- between + max(mean(covariance[upper.tri(covariance)]), 0)
  list(value = mean(means), variance = variance, df = length(means) - 1)
}

t_test <- function(value, variance, df) {
  if (!isTRUE(variance > 1e-20 && df >= 1)) return(c(value, rep(NA, 4)))
  reach <- qt(0.975, df) * sqrt(variance)
  c(value, value - reach, value + reach, df, 2 * pt(-abs(value) / sqrt(variance), df))
}

comparison <- function(arm, baseline, outcome, method, primary) {
  found <- switch(method, mixed = by_model(models[[outcome]], arm, baseline, outcome),
                  orh = by_orh(arm, baseline), rep(NA, 8))
  names(found) <- c("difference", "difference_lower", "difference_upper", "ratio", "ratio_lower", "ratio_upper", "df", "p")
  data.frame(arm, baseline, outcome, method, primary, as.list(found))
}

# ---- This study ----

models <- list(
@@{models}
)

results <- rbind(
@@{comparisons}
)
if (is.null(results)) stop("This study has no comparison.", call. = FALSE)
results$holm_p <- NA
results$holm_p[!results$primary] <- p.adjust(results$p[!results$primary], "holm", n = sum(!results$primary))

cat("A difference is in accuracy (0.05 is five points). A ratio is of odds, or of times.\n")
print(results, digits = 4, row.names = FALSE)
write.csv(results, "comparisons-from-r.csv", row.names = FALSE, na = "")
