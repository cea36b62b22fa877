# Makes the two files beside it: Rscript make.R
raw <- array(as.numeric(1:24), c(4, 3, 2), list(NULL, c("x", "y", "z"), c("007", "Pan \u00e9")))
raw[1, , 2] <- NA
saveRDS(raw, "array.rds")
fit <- list(coords = raw / 2, size = 1:2)
save(raw, fit, file = "two.RData", compress = "xz")
