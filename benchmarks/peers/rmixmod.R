# Latent classes of missed items with Rmixmod: the model of Barnett et al. (2017) and the package's default search.
# Usage: Rscript rmixmod.R DATA.csv SIZES OUT.csv, where SIZES is like 2,3,4 and every column but `id` is an item.
suppressMessages(library(Rmixmod))
arguments <- commandArgs(trailingOnly = TRUE)
answers <- read.csv(arguments[1])
answers$id <- NULL
missed <- as.data.frame(lapply(answers, function(item) factor(is.na(item))))
model <- mixmodMultinomialModel(listModels = "Binary_pk_Ekj")

peak_megabytes <- function() {
  line <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) / 1024
}

fits <- NULL
for (classes in as.integer(strsplit(arguments[2], ",")[[1]])) {
  set.seed(1)
  spent <- system.time(fit <- mixmodCluster(missed, nbCluster = classes, models = model, seed = 1), gcFirst = FALSE)
  fits <- rbind(fits, data.frame(
    classes = classes,
    loglik = c(fit@bestResult@likelihood, NA)[1],
    processor_seconds = spent[["user.self"]] + spent[["sys.self"]],
    wall_seconds = spent[["elapsed"]],
    peak_megabytes = peak_megabytes(),
    version = as.character(packageVersion("Rmixmod"))
  ))
  write.csv(fits, arguments[3], row.names = FALSE)
}
