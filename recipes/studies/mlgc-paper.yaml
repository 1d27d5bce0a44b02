# The experiments of the MLGC paper (Yao and Sun, 2017), and how the methods fare with few labels.
data: [emotions, yeast]
metrics: [exact_match, micro_f1, macro_f1, sample_f1]
transductive: true
experiments:
  - name: Ten folds
    repeats: 10
    recipes: &methods
      - {recipe: lgc, name: lgc 0.99}
      - {recipe: lgc, name: lgc 0.89, set: {alpha: 0.89}}
      - mlgc
      - {recipe: lgc-literal, name: lgc-literal 0.99}
      - {recipe: lgc-literal, name: lgc-literal 0.89, set: {alpha: 0.89}}
      - mlgc-literal
  - name: Two to ten folds
    recipes: *methods
    grid: {evaluate.folds: [2, 3, 4, 5, 6, 7, 8, 9, 10]}
  - name: Alpha and beta
    recipes: [mlgc, mlgc-literal]
    grid:  # Points where alpha + beta reaches 1 are skipped.
      alpha: [0.1, 0.3, 0.5, 0.7, 0.89, 0.99]
      beta: [0, 0.05, 0.1, 0.2, 0.4]
  - name: Few labels
    recipes: [lgc, mlgc, mlgc-tuned, {recipe: br, name: br (supervised)}]
    grid: {evaluate.labelled: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5]}
