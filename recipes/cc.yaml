# Classifier chain (Read et al., 2009): each label also sees the decisions before it.
preprocess: min_max
method:
  use: chain
  orderer: random
  learner: {use: linear_svm, c: 1.0}
  decode: greedy
