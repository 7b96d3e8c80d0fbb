# Makes the data and the reference values of `prespec validate-install`. Run it in this folder: Rscript reference.R
suppressMessages({library(survey); library(mice); library(lavaan); library(lme4); library(rjags); library(jsonlite)})
set.seed(41)

# Simulated data: a stratified cluster sample, and a panel of four waves.
n <- 600
stratum <- sample(1:6, n, TRUE, prob = 1:6 + 3)
psu <- sample(1:4, n, TRUE, prob = c(2, 3, 4, 5))
female <- rbinom(n, 1, 0.45)
age <- round(runif(n, 20, 80))
region <- sample(c("south", "north", "east"), n, TRUE, prob = c(5, 3, 2))
x <- round(rnorm(n, 0.02 * (age - 50)), 2)
aux <- round(rnorm(n), 2)
y <- round(10 + x + 1.5 * female + 0.05 * age + 1.2 * aux + rnorm(24, 0, 0.5)[4 * stratum + psu - 4] + rnorm(n, 0, 2), 2)
event <- rbinom(n, 1, plogis(-0.6 + 0.7 * female + 0.4 * aux))
x[runif(n) < 0.15] <- NA
y[runif(n) < plogis(-1.2 + 0.7 * aux + 0.4 * female)] <- NA
event[runif(n) < plogis(-1.6 + 0.9 * event)] <- NA
skips <- rbinom(n, 1, 0.25)
items <- sapply(1:8, function(j) ifelse(runif(n) < ifelse(skips, 0.3 + 0.06 * j, 0.05), NA, 1))
colnames(items) <- paste0("q", 1:8)
weight <- round(20 * stratum * runif(n, 0.6, 1.6), 1)
write.csv(data.frame(stratum, psu, weight, female, age, region, x, aux, y, event, items), "sample.csv",
          row.names = FALSE, na = "", quote = FALSE)
person <- rep(1:200, each = 4)
share <- round(rbeta(800, 0.8, 5), 2)
missed <- rbinom(800, 1, plogis(-2.5 + 4 * sqrt(share + 0.02) + rnorm(200, 0, 1.2)[person]))
write.csv(data.frame(person, share, missed), "waves.csv", row.names = FALSE, quote = FALSE)

d <- read.csv("sample.csv")
d$region <- factor(d$region, c("south", "north", "east"))
checks <- list()
check <- function(plan, analysis, source, at, value, tolerance) {
  checks[[length(checks) + 1]] <<- list(plan = plan, analysis = analysis, source = source, at = as.list(at),
                                        value = unname(value), tolerance = unname(signif(tolerance, 2)))
}
# Tolerances are in standard errors: rounding for a deterministic method, Monte Carlo error for the others.
terms <- function(plan, analysis, source, estimate, se, tolerance = c(1e-5, 1e-5)) {
  names <- sub("^region(.+)", "region[\\1]", sub("(Intercept)", "Intercept", names(estimate), fixed = TRUE))
  for (j in seq_along(estimate)) {
    check(plan, analysis, source, c("estimates", names[j], "estimate"), estimate[j], tolerance[1] * se[j])
    check(plan, analysis, source, c("estimates", names[j], "se"), se[j], tolerance[2] * se[j])
  }
}
fitted_terms <- function(plan, analysis, source, fit) terms(plan, analysis, source, coef(fit), sqrt(diag(vcov(fit))))
tight <- glm.control(epsilon = 1e-13)

design <- function(weights) svydesign(~psu, strata = ~stratum, weights = weights, data = d, nest = TRUE)
fitted_terms("survey", "linear", "survey::svyglm", svyglm(y ~ female + region, design(d$weight)))
fitted_terms("survey", "logistic_domain", "survey::svyglm",
             svyglm(event ~ female + aux, subset(design(d$weight), age >= 40), family = quasibinomial, control = tight))
fitted_terms("survey", "poisson", "survey::svyglm",
             svyglm(event ~ female, design(d$weight), family = quasipoisson, control = tight))
d$responded <- !is.na(d$y)
chance <- fitted(glm(responded ~ female + aux, binomial, d, control = tight))
fitted_terms("survey", "weighted", "glm, survey::svyglm", svyglm(y ~ female + region, design(d$weight / chance)))
factor <- with(d, ave(weight, female, region, FUN = sum) / ave(weight * responded, female, region, FUN = sum))
fitted_terms("survey", "cells", "survey::svyglm", svyglm(y ~ female + region, design(d$weight * factor)))

fitted_terms("independent", "complete", "lm", lm(y ~ x + female, d))
fitted_terms("independent", "filled", "glm", glm(ifelse(is.na(event), 1, event) ~ female, binomial, d, control = tight))

likelihood <- parameterEstimates(sem("y ~ 1 + x + female", d, missing = "ml", fixed.x = FALSE))
likelihood <- likelihood[likelihood$lhs == "y" & likelihood$op != "~~", ]
terms("independent", "likelihood", "lavaan::sem", setNames(likelihood$est, sub("^$", "Intercept", likelihood$rhs)),
      likelihood$se, c(1e-3, 1e-3))

pooled <- function(analysis, source, formula, columns, ...) {
  imputed <- mice(d[columns], m = 400, printFlag = FALSE, ...)
  table <- summary(pool(lapply(complete(imputed, "all"), function(one) lm(formula, one))))
  terms("independent", analysis, source, setNames(table$estimate, table$term), table$std.error, c(0.25, 0.1))
}
pooled("imputed", "mice (norm)", y ~ x + female, c("y", "x", "female", "aux"), method = "norm", maxit = 5)
pooled("shifted", "mice (mnar.norm)", y ~ female + region, c("y", "female", "region", "aux"), maxit = 1,
       method = c("mnar.norm", "", "", ""), blots = list(y = list(ums = "-3")))

selection <- jags.model(textConnection("model {
  for (i in 1:n) {
    event[i] ~ dbern(ilogit(b[1] + b[2] * female[i]))
    seen[i] ~ dbern(ilogit(a[1] + a[2] * female[i] - event[i]))
  }
  for (j in 1:2) { a[j] ~ dnorm(0, 0.01); b[j] ~ dnorm(0, 0.01) }
}"), list(n = n, event = d$event, female = d$female, seen = 1 - is.na(d$event)),
  list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), quiet = TRUE)
draws <- as.matrix(coda.samples(selection, "b", 6000, progress.bar = "none"))
terms("independent", "selection", "JAGS", setNames(apply(draws, 2, median), c("Intercept", "female")),
      apply(draws, 2, sd), c(0.3, 0.2))

# Two latent classes, by direct maximisation of the likelihood.
lacking <- 1 * is.na(d[paste0("q", 1:8)])
class_density <- function(logits) exp(lacking %*% logits + sum(log(plogis(-logits))))
loglik <- function(p) sum(log(plogis(p[1]) * class_density(p[2:9]) + plogis(-p[1]) * class_density(p[10:17])))
best <- optim(c(1, rep(-3, 8), rep(0, 8)), loglik, method = "BFGS", control = list(fnscale = -1, reltol = 1e-14))
check("independent", "classes", "optim", c("details", "fits", "2", "loglik"), best$value, 0.01)

w <- read.csv("waves.csv")
powers <- c(-2, -1, -0.5, 0, 0.5, 1, 2, 3)
fits <- lapply(powers, function(power) {
  w$item_missing <- if (power == 0) log(w$share + 0.02) else (w$share + 0.02)^power
  suppressWarnings(glmer(missed ~ item_missing + (1 | person), w, binomial, nAGQ = 25))
})
chosen <- which.max(sapply(fits, logLik))
check("waves", "dropout", "lme4::glmer", c("details", "power"), powers[chosen], 0)
terms("waves", "dropout", "lme4::glmer", fixef(fits[[chosen]]), sqrt(diag(vcov(fits[[chosen]]))), c(0.01, 0.01))

packages <- c("survey", "mice", "lavaan", "lme4", "rjags")
software <- c(paste("R", getRversion()), paste(packages, sapply(packages, function(p) format(packageVersion(p)))),
              paste("JAGS", jags.version()))
lines <- sapply(checks, toJSON, auto_unbox = TRUE, digits = I(12))
writeLines(c(paste0('{"software": ', toJSON(software), ', "checks": ['), paste(lines, collapse = ",\n"), "]}"),
           "reference.json")
