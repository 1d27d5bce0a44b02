# ML-kNN (Zhang and Zhou, 2007): Bayes' rule on how many neighbours carry the label.
preprocess: min_max
method:
  use: binary_relevance
  featurizer: {use: neighbour_counts, k: 10, columns: own}
  learner: count_bayes
