# The experiments of the SOCC paper (Luo, Wang and Pan), and tests of the reasons that it gives.
data: [image, scene, cal500, emotions, enron]
metrics: [hamming_loss, ranking_loss, one_error, coverage, average_precision]
folds: 10
experiments:
  - name: The paper's comparison
    repeats: 10
    recipes: [socc, ecc, lift, lf-lplc, mlfe]  # MLFE stays at (2, 10, 1), a setting known to work.
  - name: SOCC as the paper has it
    repeats: 2
    recipes: [socc, socc-literal]
  - name: Ablation
    recipes:
      - socc
      - {recipe: socc, name: no label-specific features, set: {featurizer: original}}
      - {recipe: socc, name: random order, set: {orderer: random}}
      - {recipe: socc, name: no cosine filter, set: {min_cosine: null}}
  - name: The cosine threshold
    metrics: [hamming_loss, average_precision]
    recipes:
      - {recipe: socc, grid: {min_cosine: [0, 0.1, 0.3, 0.5, 1]}}
  - name: Clusterers under noise
    seed: 1  # Other folds, and other seeds for k-means and the noise.
    metrics: [hamming_loss, average_precision]
    grid: {evaluate.noise: [0, 0.25, 0.5]}
    recipes: &clusterers
      - {recipe: socc, name: affinity propagation}
      - {recipe: socc, name: k-means, set: {clusterer: kmeans}}
  - name: Clusterers under ten seeds
    # These two data sets come with a split, so the repeats differ in their seeds alone.
    data: [image, scene]
    split: given
    repeats: 10
    metrics: [hamming_loss, average_precision]
    recipes: *clusterers
