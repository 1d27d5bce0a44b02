# LLSF (Huang et al., 2015): sparse least squares in which related labels share features.
preprocess: [min_max, unit_length]
method:
  use: sparse_linear
  alpha: 0.03125
  beta: 0.125
