# Makes the three files beside it: Rscript make.R
raw <- array(as.numeric(1:24), c(4, 3, 2), list(NULL, c("x", "y", "z"), c("007", "Pan \u00e9")))
raw[1, , 2] <- NA
saveRDS(raw, "array.rds")
fit <- list(coords = raw / 2, size = 1:2)
save(raw, fit, file = "two.RData", compress = "xz")
named <- function(rows, labels) matrix(rows, ncol = 2, byrow = TRUE, dimnames = list(labels, NULL))
matrices <- list(a = named(c(1.5, 2, 3, 4, 5, 7), c("apex", "base", "notch")),
                 b = named(c(8, 9, 2.5, 3), c("notch", "apex")))
saveRDS(matrices, "list.rds")
