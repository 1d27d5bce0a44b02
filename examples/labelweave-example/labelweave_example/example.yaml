# SOCC's chain and MLGC's propagation with this package's parts swapped in, and blended.
method:
  use: stacking
  members:
    - use: chain
      featurizer: top_columns
      orderer: frequent_first
      learner: diagonal_lda
      min_cosine: 0.3
    - use: propagation
      propagator: short_walks
evaluate:
  folds: 5
  metrics: [average_precision, log_loss]
