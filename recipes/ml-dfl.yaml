# In the style of ML-DFL (Zhang, Fang and Li, 2015): LIFT with centres that describe the boundary.
preprocess: min_max
method:
  use: binary_relevance
  featurizer:
    use: centre_distances
    clusterer: {use: boundary, ratio: 0.1}
  learner: {use: linear_svm, c: 1.0}
