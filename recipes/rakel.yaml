# RAkEL (Tsoumakas et al., 2011): label powersets on random triples of labels, which vote.
preprocess: min_max
method:
  use: ensemble
  size: null  # twice the number of labels
  labels_each: 3
  bootstrap: false
  combine: vote
  member: powerset
