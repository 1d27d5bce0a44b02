# LIFT (Zhang and Wu, 2015): each label learns from distances to k-means centres of its two sides.
preprocess: min_max
method:
  use: binary_relevance
  featurizer:
    use: centre_distances
    clusterer: {use: kmeans, ratio: 0.1}
  learner: {use: linear_svm, c: 1.0}
