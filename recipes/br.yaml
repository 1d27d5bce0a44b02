# Binary relevance (Boutell et al., 2004): one independent classifier for each label.
preprocess: min_max
method:
  use: binary_relevance
  learner: {use: linear_svm, c: 1.0}
