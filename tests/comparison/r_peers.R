# Numbers from R's packages, for tests and benchmarks: Rscript r_peers.R METHOD FOLDER [COMPONENTS]
# Regressors read inputs.csv, outputs.csv and new.csv; bpca reads matrix.csv.
# Writes result.csv, and prints the seconds that the fit took.
arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
path <- function(name) file.path(arguments[2], paste0(name, ".csv"))
read <- function(name) read.csv(path(name), header = FALSE, na.strings = "nan")
package <- c(bpca = "pcaMethods", rlm = "MASS", svm = "e1071", rpart = "rpart")[[method]]
suppressMessages(library(package, character.only = TRUE))

if (method == "bpca") {
  data <- as.matrix(read("matrix"))
  components <- as.integer(arguments[3])
  job <- function() completeObs(pca(data, method = "bpca", nPcs = components, verbose = FALSE))
} else {
  inputs <- read("inputs")
  outputs <- read("outputs")
  new <- read("new")
  x <- as.matrix(inputs)
  one_output <- switch(method,
    rlm = function(y) cbind(1, as.matrix(new)) %*% coef(suppressWarnings(rlm(cbind(1, x), y))),
    svm = function(y) predict(svm(x, y, kernel = "linear"), as.matrix(new)),
    rpart = function(y) predict(rpart(y ~ ., cbind(inputs, y = y), maxdepth = 3), new)
  )
  job <- function() sapply(outputs, one_output)
}
seconds <- system.time(result <- job())[["elapsed"]]
write.table(result, path("result"), sep = ",", row.names = FALSE, col.names = FALSE)
cat(seconds, "\n")
