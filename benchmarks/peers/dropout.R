# The small study of benchmarks/cases/simulation.py: the mean estimate and its Monte Carlo error, for each method.
library(survey)

replicate_once <- function() {
  d <- data.frame(frailty = rnorm(400), treated = rbinom(400, 1, 0.5))
  d$score <- rnorm(400, 50 + 3 * d$treated - 4 * d$frailty, 5)
  d$seen <- runif(400) > plogis(-1 + d$frailty * d$treated)
  d$weight <- 1 / fitted(glm(seen ~ frailty * treated, binomial, d))
  kept <- d[d$seen, ]
  fits <- list(lm(score ~ treated, kept), svyglm(score ~ treated, svydesign(~1, weights = ~weight, data = kept)))
  sapply(fits, function(fit) coef(summary(fit))["treated", 1:2])
}

study <- function(replicates) {
  estimates <- replicate(replicates, replicate_once())[1, , ]
  c(rowMeans(estimates), apply(estimates, 1, sd) / sqrt(replicates))
}
