# Binds each public name to a class or a bundled file. Defaults and help stay in the class.
featurizer:
  original: "labelweave.plugins.featurizers.original:Original"
  unit_length: "labelweave.plugins.featurizers.original:UnitLength"
  centre_distances: "labelweave.plugins.featurizers.distances:CentreDistances"
  sorted_distances: "labelweave.plugins.featurizers.distances:SortedDistances"
  neighbour_counts: "labelweave.plugins.featurizers.neighbours:NeighbourCounts"
orderer:
  conditional_entropy: "labelweave.plugins.orderers:ConditionalEntropy"
  random: "labelweave.plugins.orderers:Random"
  given: "labelweave.plugins.orderers:Given"
learner:
  linear_svm: "labelweave.plugins.learners.svm:LinearSvm"
  logistic: "labelweave.plugins.learners.linear:Logistic"
  ridge: "labelweave.plugins.learners.linear:Ridge"
  kernel_ridge: "labelweave.plugins.learners.kernel:KernelRidge"
  count_bayes: "labelweave.plugins.learners.histogram:CountBayes"
  scikit_learn: "labelweave.plugins.learners.scikit_learn:ScikitLearn"
propagator:
  sylvester: "labelweave.plugins.propagators:Sylvester"
  iteration: "labelweave.plugins.propagators:Iteration"
metric:
  hamming_loss: "labelweave.plugins.metrics.decisions:HammingLoss"
  exact_match: "labelweave.plugins.metrics.decisions:ExactMatch"
  micro_f1: "labelweave.plugins.metrics.decisions:MicroF1"
  macro_f1: "labelweave.plugins.metrics.decisions:MacroF1"
  sample_f1: "labelweave.plugins.metrics.decisions:SampleF1"
  jaccard: "labelweave.plugins.metrics.decisions:Jaccard"
  precision: "labelweave.plugins.metrics.decisions:Precision"
  recall: "labelweave.plugins.metrics.decisions:Recall"
  hierarchical_precision: "labelweave.plugins.metrics.hierarchical:HierarchicalPrecision"
  hierarchical_recall: "labelweave.plugins.metrics.hierarchical:HierarchicalRecall"
  hierarchical_f1: "labelweave.plugins.metrics.hierarchical:HierarchicalF1"
  ranking_loss: "labelweave.plugins.metrics.ranking:RankingLoss"
  one_error: "labelweave.plugins.metrics.ranking:OneError"
  coverage: "labelweave.plugins.metrics.ranking:Coverage"
  average_precision: "labelweave.plugins.metrics.ranking:AveragePrecision"
  precision_at_k: "labelweave.plugins.metrics.ranking:PrecisionAtK"
  ndcg_at_k: "labelweave.plugins.metrics.ranking:NdcgAtK"
  psp_at_k: "labelweave.plugins.metrics.ranking:PspAtK"
  mean_average_precision: "labelweave.plugins.metrics.probabilities:MeanAveragePrecision"
  micro_auprc: "labelweave.plugins.metrics.probabilities:MicroAuprc"
  micro_auc: "labelweave.plugins.metrics.probabilities:MicroAuc"
  macro_auc: "labelweave.plugins.metrics.probabilities:MacroAuc"
  calibration_error: "labelweave.plugins.metrics.probabilities:CalibrationError"
method:
  binary_relevance: "labelweave.plugins.methods.binary_relevance:BinaryRelevance"
  chain: "labelweave.plugins.methods.chains.chain:Chain"
  ensemble: "labelweave.plugins.methods.ensemble:Ensemble"
  propagation: "labelweave.plugins.methods.propagation:Propagation"
  powerset: "labelweave.plugins.methods.baselines.powerset:Powerset"
  local_choice: "labelweave.plugins.methods.chains.local_choice:LocalChoice"
  borrowing: "labelweave.plugins.methods.baselines.borrowing:Borrowing"
  enrichment: "labelweave.plugins.methods.baselines.enrichment:Enrichment"
  sparse_linear: "labelweave.plugins.methods.baselines.sparse_linear:SparseLinear"
  ranking_svm: "labelweave.plugins.methods.baselines.ranking_svm:RankingSvm"
  kernel_views: "labelweave.plugins.methods.stack.kernel_views:KernelViews"
  forest: "labelweave.plugins.methods.stack.forest:Forest"
  boosting: "labelweave.plugins.methods.stack.boosting:Boosting"
  text_kernels: "labelweave.plugins.methods.stack.text_kernels:TextKernels"
  shared_kernel: "labelweave.plugins.methods.many.kernel:SharedKernel"
  label_tree: "labelweave.plugins.methods.many.tree:LabelTree"
  stacking: "labelweave.plugins.methods.stack.stacking:Stacking"
  tuned: "labelweave.plugins.methods.tuned:Tuned"
  scikit_learn: "labelweave.plugins.methods.scikit_learn:ScikitLearn"
preprocessor:
  min_max: "labelweave.plugins.preprocessors:MinMax"
  standard: "labelweave.plugins.preprocessors:Standard"
  unit_length: "labelweave.plugins.preprocessors:UnitLength"
encoder:
  one_hot: "labelweave.plugins.encoders.categories:OneHot"
  calendar: "labelweave.plugins.encoders.dates:Calendar"
  tfidf: "labelweave.plugins.encoders.text:Tfidf"
  language_model: "labelweave.plugins.encoders.language.encoder:LanguageModel"
clusterer:
  affinity_propagation: "labelweave.plugins.clusterers.affinity:AffinityPropagation"
  kmeans: "labelweave.plugins.clusterers.kmeans:KMeans"
  boundary: "labelweave.plugins.clusterers.boundary:Boundary"
sample_graph:
  nearest_neighbours: "labelweave.plugins.graphs:NearestNeighbours"
  gaussian: "labelweave.plugins.graphs:Gaussian"
label_graph:
  cosine: "labelweave.plugins.graphs:Cosine"
  exponential_cosine: "labelweave.plugins.graphs:ExponentialCosine"
  hierarchy: "labelweave.plugins.graphs:ParentsAndChildren"
thresholder:
  fixed: "labelweave.plugins.thresholders:Fixed"
  midpoint: "labelweave.plugins.thresholders:Midpoint"
  label_count: "labelweave.plugins.thresholders:LabelCount"
  top_k: "labelweave.plugins.thresholders:TopK"
  tuned: "labelweave.plugins.thresholders:Tuned"
splitter:
  shuffled: "labelweave.plugins.splitters:Shuffled"
  stratified: "labelweave.plugins.splitters:Stratified"
  grouped: "labelweave.plugins.splitters:Grouped"
  by_time: "labelweave.plugins.splitters:ByTime"
reader:
  csv: "labelweave.plugins.readers.delimited:Delimited"
  json_lines: "labelweave.plugins.readers.json_lines:JsonLines"
  xlsx: "labelweave.plugins.readers.workbook:Workbook"
  parquet: "labelweave.plugins.readers.parquet:Parquet"
  npz: "labelweave.plugins.readers.matrices:Npz"
  mat: "labelweave.plugins.readers.matrices:Matlab"
  libsvm: "labelweave.plugins.readers.libsvm:Libsvm"
  arff: "labelweave.plugins.readers.arff:Arff"
  fasttext: "labelweave.plugins.readers.fasttext:FastText"
  surveys: "labelweave.plugins.readers.surveys:Surveys"
interpreter:  # The last is asked first.
  columns: "labelweave.plugins.interpreters.columns:Columns"
  labels: "labelweave.plugins.interpreters.labels:LabelColumns"
  hierarchies: "labelweave.plugins.interpreters.hierarchies:Hierarchies"
  row_per_tag: "labelweave.plugins.interpreters.row_per_tag:RowPerTag"
  leaks: "labelweave.plugins.interpreters.leaks:Leaks"
  jira: "labelweave.plugins.interpreters.exports.jira:Jira"
  doccano: "labelweave.plugins.interpreters.exports.doccano:Doccano"
  argilla: "labelweave.plugins.interpreters.exports.argilla:Argilla"
  prodigy: "labelweave.plugins.interpreters.exports.prodigy:Prodigy"
  label_studio: "labelweave.plugins.interpreters.exports.label_studio:LabelStudio"
  typed_cells: "labelweave.plugins.interpreters.typed:TypedCells"
dataset:
  generated: "labelweave.plugins.datasets.generated:Generated"
  emotions: "labelweave.plugins.datasets.public:Emotions"
  image: "labelweave.plugins.datasets.public:Image"
  scene: "labelweave.plugins.datasets.public:Scene"
  yeast: "labelweave.plugins.datasets.public:Yeast"
  cal500: "labelweave.plugins.datasets.public:Cal500"
  enron: "labelweave.plugins.datasets.public:Enron"
  birds: "labelweave.plugins.datasets.public:Birds"
  medical: "labelweave.plugins.datasets.public:Medical"
  bibtex: "labelweave.plugins.datasets.public:Bibtex"
  tmc2007: "labelweave.plugins.datasets.public:Tmc2007"
  delicious: "labelweave.plugins.datasets.public:Delicious"
  corel5k: "labelweave.plugins.datasets.public:Corel5k"
executor:
  in_process: "labelweave.plugins.executors.in_process:InProcess"
  processes: "labelweave.plugins.executors.processes:Processes"
  dask: "labelweave.plugins.executors.dask:Dask"
recipe:
  auto: recipes/auto.yaml
  auto-text: recipes/auto-text.yaml
  label-tree: recipes/label-tree.yaml
  socc: recipes/socc.yaml
  socc-literal: recipes/socc-literal.yaml
  mlgc: recipes/mlgc.yaml
  mlgc-literal: recipes/mlgc-literal.yaml
  mlgc-tuned: recipes/mlgc-tuned.yaml
  lgc: recipes/lgc.yaml
  lgc-literal: recipes/lgc-literal.yaml
  lift: recipes/lift.yaml
  br: recipes/br.yaml
  cc: recipes/cc.yaml
  ecc: recipes/ecc.yaml
  pcc: recipes/pcc.yaml
  oocc: recipes/oocc.yaml
  lf-lplc: recipes/lf-lplc.yaml
  mlfe: recipes/mlfe.yaml
  ml-knn: recipes/ml-knn.yaml
  imlla: recipes/imlla.yaml
  cml-knn: recipes/cml-knn.yaml
  llsf: recipes/llsf.yaml
  lsf-ci: recipes/lsf-ci.yaml
  ml-dfl: recipes/ml-dfl.yaml
  rank-lsvm: recipes/rank-lsvm.yaml
  lp: recipes/lp.yaml
  rakel: recipes/rakel.yaml
study:
  socc-paper: recipes/studies/socc-paper.yaml
  mlgc-paper: recipes/studies/mlgc-paper.yaml
