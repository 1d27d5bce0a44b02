# LSF-CI (after Han et al., 2019): LLSF whose outputs also agree between neighbouring rows.
preprocess: [min_max, unit_length]
method:
  use: sparse_linear
  alpha: 0.03125
  beta: 0.125
  mu: 0.25
  k: 10
