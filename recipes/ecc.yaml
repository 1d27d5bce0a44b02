# Ensemble of classifier chains (Read et al., 2009): random orders, bootstrap samples, mean probability.
preprocess: min_max
method:
  use: ensemble
  size: 10
  bootstrap: true
  member:
    use: chain
    orderer: random
    learner: {use: linear_svm, c: 1.0}
    decode: greedy
