# Simulates trials.tsv, and writes lme4's fits of it to fits.tsv. Run it from this directory: Rscript fit_designs.R
suppressMessages(library(lmerTest))
set.seed(1)

simulate_trials <- function(design, item_count, participant_count) {
  trials <- expand.grid(item = seq_len(item_count), participant = seq_len(participant_count))
  trials <- trials[runif(nrow(trials)) < 0.9, ]  # Missing trials make the design unbalanced.
  trials$score <- round(rnorm(item_count), 2)[trials$item]
  slopes <- rnorm(participant_count, 0.5, 0.7)[trials$participant]
  intercepts <- rnorm(item_count, 0, 0.7)[trials$item] + rnorm(participant_count, 0, 0.8)[trials$participant]
  predictor <- intercepts + slopes * trials$score
  trials$rating <- round(predictor + rnorm(nrow(trials)), 1)
  trials$accepted <- rbinom(nrow(trials), 1, plogis(predictor))
  cbind(design, trials)
}

fit_model <- function(trials, response, slopes) {
  participant_term <- if (slopes) "(1 + score | participant)" else "(1 | participant)"
  formula <- as.formula(paste(response, "~ score + (1 | item) +", participant_term))
  if (response == "accepted") {
    control <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-9))
    model <- glmer(formula, trials, binomial, control = control)
  } else {
    model <- lmer(formula, trials, control = lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10)))
  }
  table <- coef(summary(model))
  if (response == "accepted" && isSingular(model)) {
    # For a singular fit, glmer skips the Hessian from which it otherwise computes the standard errors.
    deviance <- glmer(formula, trials, binomial, control = control, devFunOnly = TRUE)
    hessian <- numDeriv::hessian(deviance, c(getME(model, "theta"), fixef(model)))
    table[, 2] <- tail(sqrt(diag(2 * solve(hessian))), 2)
  }
  variances <- VarCorr(model)
  participant_sds <- attr(variances$participant, "stddev")
  values <- c(
    intercept = table[1, 1], score = table[2, 1], intercept_error = table[1, 2], score_error = table[2, 2],
    sd_item = sqrt(variances$item[1]), sd_participant = participant_sds[[1]]
  )
  if (slopes) {
    correlation <- attr(variances$participant, "correlation")[1, 2]
    values <- c(values, sd_slope = participant_sds[[2]], slope_correlation = correlation)
  }
  if (response == "rating") values <- c(values, sd_residual = sigma(model), score_df = table[2, "df"])
  data.frame(design = trials$design[1], response, slopes, name = names(values), value = signif(values, 8))
}

designs <- list(simulate_trials("small", 12, 24), simulate_trials("large", 60, 30))
fits <- NULL
for (trials in designs) for (response in c("rating", "accepted")) for (slopes in c(FALSE, TRUE)) {
  fits <- rbind(fits, fit_model(trials, response, slopes))
}
write.table(do.call(rbind, designs), "trials.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
write.table(fits, "fits.tsv", sep = "\t", quote = FALSE, row.names = FALSE)
