# SOCC (Luo, Wang and Pan) without our additions: raw margins, hard links, cosines of +1/-1 columns.
preprocess: min_max
method:
  use: chain
  featurizer: {use: centre_distances, clusterer: affinity_propagation}
  orderer: conditional_entropy
  min_cosine: 0.3
  signed_cosine: true
  learner: {use: linear_svm, c: 1.0, calibrate: false}
  decode: greedy
evaluate:
  folds: 10
  metrics: [hamming_loss, ranking_loss, one_error, coverage, average_precision]
