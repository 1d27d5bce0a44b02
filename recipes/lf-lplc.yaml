# In the style of LF-LPLC (Weng et al., 2018): LIFT's features, with positives borrowed between labels.
preprocess: min_max
method:
  use: borrowing
  featurizer: {use: sorted_distances, ratio: 0.1}
  k: 10
  learner: {use: linear_svm, c: 1.0}
