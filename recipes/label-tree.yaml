# For very many labels: a tree of linear models with sparse weights, as in Parabel (Prabhu et al., 2018).
# `auto` turns to it by itself where rows times labels are too many for a kernel.
preprocess: min_max
method: label_tree
thresholder: {use: tuned, goal: micro_f1}
evaluate:
  metrics: [{use: precision_at_k, k: 1}, precision_at_k, {use: precision_at_k, k: 5}, ndcg_at_k, micro_f1]
