# MLGC (Yao and Sun, 2017): labels spread over a graph of rows and a graph of labels.
# Ours on top of the paper: centred seeds, divided by the propagated mass.
preprocess: min_max
method:
  use: propagation
  sample_graph: {use: nearest_neighbours, k: 10}
  label_graph: cosine
  propagator: {use: sylvester, alpha: 0.89, beta: 0.1}
thresholder: {use: midpoint, share: 0.1}
evaluate:
  folds: 10
  transductive: true
  metrics: [exact_match, micro_f1, macro_f1, sample_f1]
