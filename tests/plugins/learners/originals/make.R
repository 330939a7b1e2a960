# Writes what R and Weka answer on the bundled iris and penguins. See README.md.
library(rpart)
library(partykit)

TABLES <- "../../../../lab/treehood_lab/datasets"
WEKA <- "/usr/share/java/weka.jar"

read_rows <- function(name) {
  read.csv(file.path(TABLES, paste0(name, ".csv")), comment.char = "#",
           na.strings = c("", "NA"), stringsAsFactors = TRUE)
}

# Counting from 0, row i loses the value of each column j for which i + j is a multiple of 4.
blank <- function(rows) {
  for (j in seq_len(ncol(rows) - 1)) {
    rows[(seq_len(nrow(rows)) - 1 + j - 1) %% 4 == 0, j] <- NA
  }
  rows
}

write_arff <- function(rows, path) {
  kinds <- sapply(rows, function(x) {
    if (is.factor(x)) paste0("{", paste(levels(x), collapse = ","), "}") else "numeric"
  })
  writeLines(c("@relation rows", paste("@attribute", names(rows), kinds), "@data"), path)
  write.table(rows, path, append = TRUE, sep = ",", na = "?", quote = FALSE,
              row.names = FALSE, col.names = FALSE)
}

by_weka <- function(classifier) function(train, queries) {
  files <- tempfile(c("train", "queries", "model"), fileext = c(".arff", ".arff", ".model"))
  write_arff(train, files[1])
  write_arff(queries, files[2])
  weka <- function(...) system2("java", c("-cp", WEKA, ...), stdout = TRUE)
  weka(paste0("weka.classifiers.", classifier), "-t", files[1], "-d", files[3], "-no-cv")
  lines <- weka("weka.filters.supervised.attribute.AddClassification", "-serialized", files[3],
                "-distribution", "-i", files[2], "-c", "last")
  found <- read.csv(text = lines[-seq_len(match("@data", lines))], header = FALSE)
  setNames(found[-seq_along(train)], levels(train$y))
}

by_rpart <- function(train, queries) {
  predict(rpart(y ~ ., train, xval = 0), queries)
}

by_ctree <- function(train, queries) {
  predict(ctree(y ~ ., train), queries, type = if (is.factor(train$y)) "prob" else "response")
}

PROGRAMS <- list(
  j48 = by_weka("trees.J48"),
  id3 = by_weka("trees.Id3"),
  rpart = by_rpart,
  ctree = by_ctree
)

cases <- read.csv("cases.csv")
for (case in split(cases, seq_len(nrow(cases)))) {
  rows <- read_rows(case$table)
  columns <- if (case$columns == "all") setdiff(names(rows), case$target) else
    strsplit(case$columns, " ")[[1]]
  rows <- cbind(rows[columns], y = rows[[case$target]])
  rows <- if (case$gaps == "dropped") na.omit(rows) else rows[!is.na(rows$y), ]
  if (case$gaps == "added") rows <- blank(rows)

  is_query <- (seq_len(nrow(rows)) - 1) %% 3 == 0
  answers <- PROGRAMS[[case$learner]](rows[!is_query, ], rows[is_query, ])
  if (!is.factor(rows$y)) answers <- data.frame(prediction = answers)
  name <- paste(case$learner, case$table, case$target, case$gaps, "csv", sep = ".")
  write.csv(round(answers, 6), name, quote = FALSE, row.names = FALSE)
}
