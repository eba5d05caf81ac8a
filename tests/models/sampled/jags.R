# Writes jags.json: the three examples on invented data that are far from their priors.
# Run it from the top of the checkout, with rjags and jsonlite: Rscript tests/models/sampled/jags.R
library(rjags)

model <- "model {
  for (k in 1:drugs) {
    rho[k] ~ dunif(-1, 1)
    for (i in 1:2) {
      mu[k, i] ~ dnorm(mean[k, i], pow(sd[k, i], -2))
      tau[k, i] ~ dlnorm(log(median[i]), pow(log(2) / 1.96, -2))
      for (j in 1:trials) { z[j, k, i] ~ dnorm(0, 1) }
    }
    own[k, 1] ~ dnorm(-0.85, pow(2, -2))
    own[k, 2] ~ dnorm(0, pow(0.8, -2))
    for (j in 1:trials) {
      ex[j, k] ~ dbern(chance[j])
      alpha[j, k] <- ifelse(ex[j, k], mu[k, 1] + spread * tau[k, 1] * z[j, k, 1], own[k, 1])
      beta[j, k] <- exp(ifelse(ex[j, k], mu[k, 2] + spread * tau[k, 2] *
        (rho[k] * z[j, k, 1] + sqrt(1 - rho[k]^2) * z[j, k, 2]), own[k, 2]))
    }
  }
  mu_eta ~ dnorm(0, pow(1.121, -2))
  tau_eta ~ dlnorm(log(0.125), pow(log(2) / 1.96, -2))
  for (j in 1:trials) { e[j] ~ dnorm(0, 1) }
  for (r in 1:rows) {
    for (k in 1:drugs) {
      q[r, k] <- 1 - given[r, k] * ilogit(alpha[trial[r], k] + beta[trial[r], k] * x[r, k])
    }
    p[r] <- ilogit(logit(min(max(1 - prod(q[r, ]), 1e-14), 1 - 1e-14)) +
      (mu_eta + spread * tau_eta * e[trial[r]]) * g[r])
  }
  for (r in 1:observed) { y[r] ~ dbin(p[r], n[r]) }
}"

run <- function(example, name, ...) {
  one <- example == "history"
  columns <- if (one) "dose" else c("A", "B")
  data <- setNames(as.data.frame(rbind(...)), c(columns, "patients", "dlts"))
  file <- file.path("examples", example, "history.csv")
  seen <- rbind(cbind(trial = "0", data), if (file.exists(file)) read.csv(file))
  doses <- if (one) data.frame(dose = c(100, 200, 300, 400, 600, 800)) else
    expand.grid(B = c(0, 400, 600, 800), A = c(3, 4.5, 6, 8))[columns]
  ratio <- sweep(as.matrix(rbind(seen[columns], doses)), 2, if (one) 400 else c(6, 960), "/")
  trial <- c(as.integer(factor(seen$trial)), rep(1, nrow(doses)))
  both <- if (one) 0 * ratio[, 1] else ratio[, 1] * ratio[, 2]
  fit <- jags.model(textConnection(model), list(
    drugs = ncol(ratio), trials = max(trial), rows = nrow(ratio), observed = nrow(seen),
    mean = if (one) rbind(c(-1.4, 0)) else rbind(c(-2.2, 0), c(-1.4, 0)),
    sd = if (one) rbind(c(2, 1)) else rbind(c(2, 1), c(1.5, 0.8)),
    median = c(0.25, 0.125), spread = as.integer(file.exists(file)), trial = trial,
    chance = c(if (one) 0.8 else 1, rep(1, max(trial) - 1)), g = 2 * both / (1 + both),
    given = (ratio > 0) + 0, x = log(ratio + (ratio == 0)), y = seen$dlts, n = seen$patients
  ), list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1), quiet = TRUE)
  update(fit, 2000, progress.bar = "none")
  wanted <- sprintf("p[%d:%d]", nrow(seen) + 1, nrow(ratio))
  draws <- as.matrix(coda.samples(fit, c("ex[1,1]", wanted), 100000, progress.bar = "none"))
  p <- draws[, -1]
  # Standard errors come from the means of 50 batches.
  estimate <- function(values) {
    batches <- rowsum(as.matrix(values) + 0, rep(1:50, each = 2000)) / 2000
    list(value = unname(colMeans(batches)), se = unname(apply(batches, 2, sd)) / sqrt(50))
  }
  list(example = example, name = name, data = data, mean = estimate(p),
       p_target = estimate(p > 0.16 & p <= 0.33), p_over = estimate(p > 0.33),
       exchangeable = estimate(draws[, 1]))
}

cases <- list(
  run("combination", "only DLTs", c(3, 0, 3, 3), c(3, 400, 6, 6)),
  run("combination", "synergy", c(3, 0, 6, 0), c(8, 0, 9, 0), c(3, 400, 6, 3), c(4.5, 400, 6, 5)),
  run("combination", "toxicity that falls", c(3, 400, 9, 6), c(8, 800, 12, 0)),
  run("history", "more toxic than the history", c(100, 3, 1), c(200, 6, 3)),
  run("history", "safer than the history", c(400, 3, 0), c(600, 6, 0), c(800, 15, 0)),
  run("history", "1,000 patients", c(200, 300, 20), c(400, 400, 90), c(600, 300, 130)),
  run("combination-history", "more toxic than the history", c(3, 0, 6, 4), c(3, 400, 6, 5)),
  run("combination-history", "safer than the history", c(6, 600, 6, 0), c(8, 0, 9, 0), c(8, 800, 18, 0))
)
lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = 5)
writeLines(c(
  sprintf('{"source": "jags.R, with JAGS %s", "cases": [', jags.version()),
  paste(lines, collapse = ",\n"), "]}"
), "tests/models/sampled/jags.json")
