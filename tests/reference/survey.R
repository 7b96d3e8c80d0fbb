# Writes survey.csv (simulated) and survey.json (R's results on it). Run in this folder: Rscript survey.R
suppressMessages({ library(survey); library(splines) })
set.seed(11)
psus <- data.frame(stratum = rep(c("north", "east", "west", "south"), c(7, 5, 8, 6)))
psus$psu <- ave(seq_len(26), psus$stratum, FUN = seq_along)
psus$size <- sample(14:30, 26, TRUE)
psus$effect <- rnorm(26, sd = 0.4)
d <- psus[rep(seq_len(26), psus$size), ]
n <- nrow(d)
d$person <- seq_len(n)
d$psus_in_stratum <- c(north = 12, east = 40, west = 9, south = 25)[d$stratum]
d$people_in_psu <- d$size * 2 + d$psu
d$weight <- round(rlnorm(n, 3, 0.5), 2)
d$age <- round(runif(n, 20, 80), 1)
d$group <- factor(sample(c("placebo", "booster", "active"), n, TRUE), c("placebo", "booster", "active"))
d$smoker <- rbinom(n, 1, 0.35)
d$years <- round(runif(n, 1, 5), 2)
eta <- with(d, effect + (age - 50) / 30 + 0.6 * smoker - 0.5 * (group == "active"))
d$score <- round(10 + 3 * eta + ((d$age - 50) / 20)^2 + rnorm(n, sd = 2), 2)
d$ill <- rbinom(n, 1, plogis(eta))
d$visits <- rpois(n, d$years * exp(eta / 2))
d[runif(n) < plogis(-1.2 + (d$age - 50) / 25 + 0.5 * d$smoker), c("score", "ill", "visits")] <- NA
d$lonely <- ifelse(d$stratum == "east" & d$psu == 5, "island", d$stratum)
write.csv(d[setdiff(names(d), c("size", "effect"))], "survey.csv", row.names = FALSE, na = "", quote = FALSE)

clustered <- function(...) svydesign(~psu, weights = ~weight, nest = TRUE, data = d, ...)
designs <- list(
  weights = svydesign(~1, weights = ~weight, data = d),
  strata = svydesign(~1, strata = ~stratum, weights = ~weight, data = d),
  clusters = clustered(strata = ~stratum),
  one_fpc = clustered(strata = ~stratum, fpc = ~psus_in_stratum),
  two_stages = svydesign(~psu + person, strata = ~stratum, weights = ~weight, nest = TRUE, data = d,
                         fpc = ~psus_in_stratum + people_in_psu),
  adjust = clustered(strata = ~lonely), average = clustered(strata = ~lonely), certainty = clustered(strata = ~lonely)
)
models <- list(
  spline = list(score ~ ns(age, knots = c(40, 60), Boundary.knots = c(25, 75)) + smoker, gaussian()),
  crossed = list(ill ~ group * smoker + log(age), quasibinomial()),
  rate = list(visits ~ group + age + I(age^2) + offset(log(years)), quasipoisson())
)
fit <- function(model, design) svyglm(model[[1]], design, family = model[[2]], control = list(epsilon = 1e-14, maxit = 50))
numbers <- function(f) list(estimate = unname(coef(f)), se = unname(SE(f)))
results <- list()
for (name in names(designs)) {
  options(survey.lonely.psu = if (name %in% c("adjust", "average", "certainty")) name else "fail")
  results[[name]] <- lapply(models, function(model) numbers(fit(model, designs[[name]])))
}
results$wald <- c(regTermTest(fit(models$rate, designs$clusters), ~group, df = Inf)$chisq)

# Calibrating the complete records, with the variance that allows for it.
respondents <- subset(designs$clusters, !is.na(score))
totals <- c(9000, 3100, 2700, 3500)
raked <- calibrate(respondents, ~group + smoker, totals, calfun = "raking", epsilon = 1e-12, maxit = 100)
results$raked <- list(estimate = unname(coef(svymean(~score, raked))))
writeLines(jsonlite::toJSON(results, digits = 12, auto_unbox = TRUE), "survey.json")
