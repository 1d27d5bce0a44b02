orderer: {frequent_first: "labelweave_example.orderer:FrequentFirst"}
learner: {diagonal_lda: "labelweave_example.learner:DiagonalLda"}
featurizer: {top_columns: "labelweave_example.featurizer:TopColumns"}
propagator: {short_walks: "labelweave_example.propagator:ShortWalks"}
metric: {log_loss: "labelweave_example.metric:LogLoss"}
method: {prototypes: "labelweave_example.method:Prototypes"}
recipe: {example: example.yaml}
