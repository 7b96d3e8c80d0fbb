# One replicate of examples/attrition/mar.yaml with survey, mice and lavaan.
library(survey); library(mice); library(lavaan)

pick <- function(ids, cells, probability) {
  drawn <- lapply(split(seq_along(ids), cells, drop = TRUE), function(i) {
    i[sample.int(length(i), round(probability[i[1]] * length(i)))]
  })
  ids[unlist(drawn, use.names = FALSE)]
}

with_probabilities <- function(people) {
  people$p1 <- c(0.25, 0.25, 0.6, 0.6)[people$stratum + 1]
  people$p2 <- cbind(c(0.18, 0.225, 0.14, 0.14), c(0.025, 0.0175, 0.035, 0.04))[cbind(people$stratum, people$surname) + 1]
  people$p3 <- ifelse(people$old == 1, 0.55, 0.3575)
  homes <- people[!duplicated(people$household), c("stratum", "block", "surname", "household", "p1", "p2")]
  list(people = people, homes = homes, blocks = homes[!duplicated(homes$block), ])
}

draw <- function(population) {
  blocks <- with(population$blocks, pick(block, stratum, p1))
  homes <- population$homes[population$homes$block %in% blocks, ]
  homes <- with(homes, pick(household, as.integer(2 * block + surname), p2))
  d <- population$people[population$people$household %in% homes, ]
  d <- d[pick(seq_len(nrow(d)), d$old, d$p3), ]
  d$sampling_weight <- 1 / (d$p1 * d$p2 * d$p3)
  lost <- runif(nrow(d)) < plogis(with(d, 2.9 - 0.1 * age + 0.25 * s1 - 0.5 * s2 + s3 + 0.2 * x2 - 0.5 * x8))
  d[lost, c("x6", "change")] <- NA
  d
}

fit <- function(d, weights) {
  design <- svydesign(~block, strata = ~stratum, weights = weights, data = d)
  model <- svyglm(change ~ x1 + x5 + x6 + y1, design)
  c(coef(model)[["x5"]], SE(model)[["x5"]])
}

covariates <- c("x1", "x5", "x6", "y1")
auxiliaries <- c("x2", "x8", "age", "s1", "s2", "s3", "old", "old_x5", "s1_x2", "s2_x2", "s3_x2")

weighting <- function(d) {
  seen <- !is.na(d$change)
  cells <- interaction(d$age_band, d$stratum, d$x8, d$x2, drop = TRUE)
  w <- d$sampling_weight
  share <- (rowsum(w * seen, cells) / rowsum(w, cells))[cells]
  rbind(
    fit(d, w),
    fit(d, w / fitted(glm(seen ~ x2 + x8 + age + s1 + s2 + s3, binomial, d))),
    fit(d, ifelse(seen, w / share, w))
  )
}

imputation <- function(d) {
  imputed <- mice(d[c("change", covariates, auxiliaries)], m = 5, maxit = 5, method = "norm", printFlag = FALSE)
  fits <- sapply(1:5, function(i) fit(cbind(complete(imputed, i), d[c("block", "stratum")]), d$sampling_weight))
  pooled <- pool.scalar(fits[1, ], fits[2, ]^2)
  c(pooled$qbar, sqrt(pooled$t))
}

# Saturated correlates. lavaan takes weights and clusters, but no strata.
likelihood <- function(d) {
  others <- sapply(seq_along(auxiliaries), function(i) paste(c("change", covariates, auxiliaries[1:i]), collapse = " + "))
  model <- c(paste("change ~", paste(covariates, collapse = " + ")), paste(auxiliaries, "~~", others),
             apply(combn(covariates, 2), 2, paste, collapse = " ~~ "))
  found <- suppressWarnings(sem(paste(model, collapse = "\n"), d, missing = "ml", fixed.x = FALSE,
                                sampling.weights = "sampling_weight", cluster = "block", test = "none", baseline = FALSE))
  c(coef(found)[["change~x5"]], sqrt(vcov(found)["change~x5", "change~x5"]))
}

analyse <- function(d, with_fiml) {
  d <- transform(d, old_x5 = old * x5, s1_x2 = s1 * x2, s2_x2 = s2 * x2, s3_x2 = s3 * x2)
  rbind(weighting(d), imputation(d), if (with_fiml) likelihood(d))
}
