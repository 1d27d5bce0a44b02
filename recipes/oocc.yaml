# OOCC (after da Silva et al., 2014): each row uses the chain that did best on its neighbours.
preprocess: min_max
method:
  use: local_choice
  size: 15
  folds: 5
  k: 5
  member: {use: chain, orderer: random, learner: logistic, decode: greedy}
