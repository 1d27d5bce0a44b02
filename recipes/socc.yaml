# SOCC (Luo, Wang and Pan): a chain over label-specific features, in order of conditional entropy.
# Ours on top of the paper: calibrated links, and ranking by marginal probabilities.
preprocess: min_max
method:
  use: chain
  featurizer: {use: centre_distances, clusterer: affinity_propagation}
  orderer: conditional_entropy
  min_cosine: 0.3
  learner: {use: linear_svm, c: 1.0}
evaluate:
  folds: 10
  metrics: [hamming_loss, ranking_loss, one_error, coverage, average_precision]
