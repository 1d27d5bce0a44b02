# MLFE (Zhang, Zhong and Zhang, 2018): kernel regression on labels enriched by the features' structure.
preprocess: min_max
method:
  use: enrichment
  beta1: 2
  beta2: 10
  beta3: 1
