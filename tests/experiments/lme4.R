# Prints the expected values in test_regression.py. Run from the repository root: Rscript tests/experiments/lme4.R
suppressMessages(library(lmerTest))
read_trials <- function(path) transform(read.delim(path), length = lengths(strsplit(word, " ")))
tight_tolerances <- list(xtol_abs = 1e-12, ftol_abs = 1e-12, xtol_rel = 1e-12)
print_values <- function(name, values) cat(name, "=", paste(signif(values, 10), collapse = ", "), "\n")

report_linear_model <- function(formula, without_score, data) {
  fit_lmer <- function(formula, reml) lmer(formula, data, REML = reml, control = lmerControl(optCtrl = tight_tolerances))
  print(formula)
  model <- fit_lmer(formula, TRUE)
  table <- coef(summary(model))
  cat(rownames(table), "\n")
  for (column in colnames(table)) print_values(column, table[, column])
  print_values("deviations", as.data.frame(VarCorr(model))$sdcor)
  null_model <- fit_lmer(update(formula, without_score), FALSE)
  print_values("log likelihoods", c(logLik(fit_lmer(formula, FALSE)), logLik(null_model)))
  is_tested <- !(rownames(table) %in% names(fixef(null_model)))
  print_values("F, df, p", unlist(contestMD(model, diag(nrow(table))[is_tested, , drop = FALSE])[c(5, 4, 6)]))
}

report_logistic_model <- function(formula, without_score, data) {
  control <- glmerControl("bobyqa", tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-9))
  print(formula)
  model <- glmer(formula, data, binomial, control = control)
  print_values("estimates", fixef(model))
  print_values("errors", coef(summary(model))[, 2])
  null_model <- glmer(update(formula, without_score), data, binomial, control = control)
  print_values("log likelihoods", c(logLik(model), logLik(null_model)))

  # glmer has no REML, but exposes its components: with nAGQ = 0 the fixed effects are estimated with the random ones.
  deviance <- glmer(formula, data, binomial, control = control, nAGQ = 0, devFunOnly = TRUE)
  predictor_state <- environment(deviance)$pp
  compute_reml_deviance <- function(theta) deviance(theta) + predictor_state$ldRX2()
  theta <- minqa::bobyqa(getME(model, "theta"), compute_reml_deviance, control = list(rhobeg = 0.05, rhoend = 1e-9))$par
  compute_covariance <- function(theta) {
    compute_reml_deviance(theta)  # This updates predictor_state.
    predictor_state$unsc() + 0  # Adding 0 copies the matrix.
  }
  variances <- diag(compute_covariance(theta))
  log_variance_gradients <- numDeriv::jacobian(function(theta) diag(compute_covariance(theta)), theta) / variances
  hessian <- numDeriv::hessian(compute_reml_deviance, theta)
  factor_part <- diag(log_variance_gradients %*% solve(hessian, t(log_variance_gradients)))
  residual_part <- 1 / (nrow(data) - length(variances))
  print_values("df", 1 / (factor_part + residual_part))
}

# The shipped trials, and the same with participants who differ in slope, as in test_regression.py.
simulated_trials <- read_trials("corpora/made_up_harmony/made_up_trials.tsv")
report_linear_model(
  rating ~ length + kind + (1 | participant) + (1 | word),
  . ~ . - length, simulated_trials
)
report_logistic_model(
  accepted == "yes" ~ length + kind + (1 | participant) + (1 | word),
  . ~ . - length, simulated_trials
)
sloped_trials <- transform(simulated_trials, rating = rating + (as.integer(factor(participant)) %% 5 - 2) * (length - 5) / 4)
report_linear_model(
  rating ~ length + kind + (1 + length | participant) + (1 | word),
  . ~ . - length, sloped_trials
)
report_logistic_model(
  rating > 4 ~ length + kind + (1 + length | participant) + (1 | word),
  . ~ . - length, sloped_trials
)
report_linear_model(
  rating ~ length * kind + (1 + length | participant) + (1 | word),
  . ~ . - length - length:kind, sloped_trials
)

hayes_white_trials <- read_trials("../shared/data/english_simple/hayes_white2013.tsv")
report_linear_model(
  rating ~ length + condition + (1 + length | participant) + (1 | word),
  . ~ . - length, hayes_white_trials
)
report_linear_model(
  rating ~ length + condition * naturalness + (1 + length | participant) + (1 | word),
  . ~ . - length, hayes_white_trials
)
