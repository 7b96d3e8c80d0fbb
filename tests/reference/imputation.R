# Writes imputation.csv (simulated) and imputation.json (mice's results on it). Run in this folder: Rscript imputation.R
suppressMessages({ library(mice); library(survey) })
set.seed(5)
n <- 600
d <- data.frame(psu = sample(36, n, TRUE), weight = round(rlnorm(n, 3, 0.4), 1), age = round(runif(n, 20, 80)))
d$stratum <- c("north", "east", "west")[d$psu %% 3 + 1]
d$stress <- round(rnorm(n), 2)
d$smoker <- rbinom(n, 1, plogis(d$stress - 0.5))
d$score <- round(with(d, age / 10 + 2 * smoker + 1.5 * stress + weight / 20 + (stratum == "east") + rnorm(n, sd = 2)), 1)
d$score[runif(n) < plogis(d$stress - 1)] <- NA
d$smoker[runif(n) < 0.2] <- NA
write.csv(d, "imputation.csv", row.names = FALSE, na = "", quote = FALSE)

d <- transform(d, stratum = factor(stratum), smoker = factor(smoker), no_score = is.na(score), no_smoker = is.na(smoker))
pooled <- function(shifted) {
  predictors <- make.predictorMatrix(d)
  predictors[, c("psu", if (!shifted) c("no_score", "no_smoker"))] <- 0
  predictors["score", "no_score"] <- predictors["smoker", "no_smoker"] <- 0
  methods <- replace(make.method(d), c("score", "smoker"), paste0(if (shifted) "mnar.", c("norm", "logreg")))
  shifts <- if (shifted) list(score = list(ums = "-2"), smoker = list(ums = "1"))
  imputed <- mice(d, m = 600, maxit = 6, method = methods, predictorMatrix = predictors, blots = shifts, print = FALSE)
  fits <- lapply(complete(imputed, "all"), function(one) {
    svyglm(score ~ age + smoker, svydesign(~psu, strata = ~stratum, weights = ~weight, data = one))
  })
  table <- pool(as.mira(fits), dfcom = 33)$pooled
  list(estimate = table$estimate, se = sqrt(table$t), df = table$df, between = table$b, imputations = imputed$m)
}
writeLines(jsonlite::toJSON(list(mi = pooled(FALSE), narfcs = pooled(TRUE)), digits = 6, pretty = TRUE), "imputation.json")
