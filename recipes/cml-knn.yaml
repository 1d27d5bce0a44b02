# CML-kNN (after Liu and Cao, 2015): ML-kNN in which similar labels add to a label's count.
preprocess: min_max
method:
  use: binary_relevance
  featurizer: {use: neighbour_counts, k: 10, columns: coupled}
  learner: count_bayes
