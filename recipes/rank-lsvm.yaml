# Rank-LSVM (after Xu, 2016): linear scores trained to rank true labels above false ones.
preprocess: min_max
method:
  use: ranking_svm
  c: 1.0
