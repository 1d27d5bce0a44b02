# Label powerset (Tsoumakas et al., 2011): each label set seen in training is a class.
preprocess: min_max
method:
  use: powerset
  classes: {use: binary_relevance, learner: logistic}
