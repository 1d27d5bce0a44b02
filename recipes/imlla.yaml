# IMLLA (after Zhang, 2012): least squares from the neighbours' counts of all labels.
preprocess: min_max
method:
  use: binary_relevance
  featurizer: {use: neighbour_counts, k: 10, columns: all}
  learner: {use: ridge, penalty: 1e-3}
