# LGC (Zhou et al., 2004) without our additions: plain 0/1 seeds, and no division by mass.
preprocess: min_max
method:
  use: propagation
  sample_graph: {use: nearest_neighbours, k: 10}
  label_graph: cosine
  propagator: {use: sylvester, alpha: 0.99, beta: 0}
  centre: false
thresholder: {use: midpoint, share: 0.1}
evaluate:
  folds: 10
  transductive: true
  metrics: [exact_match, micro_f1, macro_f1, sample_f1]
