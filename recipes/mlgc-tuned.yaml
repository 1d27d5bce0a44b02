# MLGC (Yao and Sun, 2017), with alpha, beta and the thresholder chosen inside the training rows.
# Tune for another metric with, for example, --set metric=exact_match.
preprocess: min_max
method:
  use: tuned
  metric: micro_f1
  method: propagation
  grid:
    alpha: [0.2, 0.5, 0.7, 0.89]
    beta: [0, 0.1, 0.25]
  thresholders: [fixed, midpoint, label_count]
evaluate:
  folds: 10
  transductive: true
  metrics: [exact_match, micro_f1, macro_f1, sample_f1]
