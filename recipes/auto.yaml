# The most accurate model here, with nothing to choose: a calibrated blend of the members that suit the data.
# --set goal=... picks the decision rule: micro_f1, macro_f1, hamming_loss or exact_match.
preprocess: min_max
method:
  use: stacking
  members:
    - {name: kernels, method: kernel_views, max_rows: 7000}
    - {name: low-rank kernels, method: kernel_views, data: [table, counts], min_rows: 7001}
    - {name: forest, method: {use: forest, trees: 500}, data: [table], max_rows: 1000}
    - {name: forest, method: {use: forest, trees: 100}, data: [table, counts], min_rows: 7001}
    # With few rows, trees are cheap and a pilot's verdict is mostly noise.
    - {name: boosting, method: {use: boosting, folds: 10}, data: [table], min_rows: 50, max_rows: 400}
    - name: boosting
      method: boosting
      data: [table]
      min_rows: 401
      max_rows: 7000
      pilot: &quick_trees {use: boosting, rate: 0.5, max_rounds: 20, folds: 3}
    - name: boosting
      method: {use: boosting, rate: 0.2, max_rounds: 200, folds: 3}
      data: [table]
      min_rows: 7001
      pilot: *quick_trees
    - name: linear
      data: [table]
      method: {use: binary_relevance, learner: {use: logistic, c: 1.0, tolerance: 0.01}}
    - name: sparse linear
      data: [counts, text]
      method:
        use: binary_relevance
        featurizer: unit_length
        learner: {use: logistic, c: 2.5, relevance: true, tolerance: 0.01}
    - name: keywords
      data: [counts, text]
      max_rows: 7000
      method:
        use: binary_relevance
        featurizer: unit_length
        learner: {use: logistic, c: 30, relevance: true, tolerance: 0.01}
    - name: graph
      min_unlabelled: 0.2
      max_all_rows: 50000  # Exact neighbours, which sparse rows need, cost the square of this.
      method: {use: propagation, propagator: {use: sylvester, alpha: 0.7, beta: 0}}
  # With over 500 labels, the first of these that suits the data takes the members' place.
  many_labels:
    - {name: shared kernel, method: shared_kernel, max_rows: 15000, max_cells: 16000000}
    - {name: label tree, method: label_tree}
thresholder: {use: tuned, goal: micro_f1}
