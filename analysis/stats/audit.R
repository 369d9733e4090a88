# Repeats a DermStudy audit's ranked attributes and its agreement between annotators. Needs only R.
# Run it in the unzipped folder: Rscript <this file>
# The intervals come from other random resamples than the report's, and so differ from them slightly.
set.seed(1)

counting <- function(file) {
  rows <- read.csv(file, colClasses = "character", na.strings = character(), encoding = "UTF-8", check.names = FALSE)
  names(rows) <- sub("^\ufeff", "", names(rows))
  # A spreadsheet-safe export puts an apostrophe before text that starts like a formula.
  rows[] <- lapply(rows, sub, pattern = "^'([-=+@])", replacement = "\\1")
  rows$label <- paste(rows$annotator, rows$position)
  rows[rows$excluded == "", ]
}
labels <- counting("data/labels.csv")
marks <- counting("data/marks.csv")

# What each label says of an attribute. Merged marks count once; if they point both ways, it is merely different.
findings <- function(attribute) {
  own <- marks[marks$attribute == attribute, ]
  high <- labels$label %in% own$label[own$towards == "malignant"]
  low <- labels$label %in% own$label[own$towards == "benign"]
  ifelse(high & !low, "malignant", ifelse(low & !high, "benign", ifelse(labels$label %in% own$label, "different", "")))
}
said <- sapply(unique(marks$attribute), findings, simplify = FALSE)

# ---- Ranked attributes ----

# Wilson's interval, at the sample size that gives the variance of the share over resampled source images.
interval <- function(values, source) {
  share <- mean(values)
  sums <- rowsum(cbind(values, 1), source)
  images <- nrow(sums)
  if (images < 2) return(c(NA, NA))
  resampled <- crossprod(rmultinom(@@{resamples}, images, rep(1, images)), sums)
  variance <- var(resampled[, 1] / resampled[, 2]) * images / (images - 1)
  size <- min(if (variance > 1e-14) share * (1 - share) / variance else images, length(values))
  pull <- qt(0.975, images - 1)^2 / size
  (share + pull / 2 + c(-1, 1) * sqrt(pull * share * (1 - share) + pull^2 / 4)) / (1 + pull)
}

ranked <- function(rows, attribute) {
  own <- said[[attribute]][rows]
  if (all(own == "")) return(NULL)
  high <- sum(own == "malignant")
  low <- sum(own == "benign")
  side <- if (high > low && high >= @@{ratio} * low) "malignant" else if (low > high && low >= @@{ratio} * high) "benign" else "neither"
  values <- if (side == "neither") own %in% c("malignant", "benign") / 2 else 1 * (own == side)
  limits <- interval(values, labels$source[rows])
  data.frame(labels[rows[1], c("dataset", "classifier")], attribute, side, share = mean(values), lower = limits[1],
             upper = limits[2], malignant = high / length(own), benign = low / length(own), different = mean(own == "different"))
}

by_classifier <- split(seq_len(nrow(labels)), paste(labels$dataset, labels$classifier, sep = "\n"))
attributes <- do.call(rbind, lapply(by_classifier, function(rows) do.call(rbind, lapply(names(said), ranked, rows = rows))))

# ---- Fleiss' kappa, over the pairs with two labels or more. Not marking is a category too. ----

fleiss <- function(attribute, categories) {
  counts <- table(labels$pair, categories)
  counts <- counts[rowSums(counts) > 1, , drop = FALSE]
  if (!any(counts[, colnames(counts) != ""] > 0)) return(NULL)
  raters <- rowSums(counts)
  agreement <- mean(rowSums(counts * (counts - 1)) / (raters * (raters - 1)))
  chance <- sum(colMeans(counts / raters)^2)
  data.frame(attribute, agreement, kappa = (agreement - chance) / (1 - chance))
}

choices <- ifelse(labels$chose %in% c("malignant", "benign"), labels$chose, "")
agreement <- do.call(rbind, Map(fleiss, c("(the image chosen)", names(said)), c(list(choices), said)))

show <- function(result, file) {
  print(result, digits = 3, row.names = FALSE)
  write.csv(result, file, row.names = FALSE, na = "")
}
cat("\"malignant\" is the image with the model's high score, and \"benign\" the one with its low score.\n")
if (!is.null(attributes)) show(attributes[order(attributes$dataset, attributes$classifier, -attributes$share), ], "attributes-from-r.csv")
if (!is.null(agreement)) show(agreement, "agreement-from-r.csv")
