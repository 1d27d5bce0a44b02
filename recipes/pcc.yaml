# Probabilistic classifier chain (Dembczynski et al., 2010). Marginals are best for Hamming loss;
# --set decode=mode decides the likeliest label set, which is best for exact match.
preprocess: min_max
method:
  use: chain
  orderer: random
  learner: logistic
  decode: marginal
