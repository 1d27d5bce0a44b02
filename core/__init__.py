"""Everything that a plugin may use, beside `labelweave.core.numerics`."""

if __name__ != "labelweave.core":  # Under a second name, every class would exist twice.
    raise ImportError("import this package as labelweave.core")

from labelweave.core.data.blocks import Block
from labelweave.core.data.dataset import Dataset
from labelweave.core.data.files import (
    Source,
    atomic_write,
    check_archive,
    check_expansion,
    parsed_by_library,
    read_arrays,
    write_text,
)
from labelweave.core.data.groups import groups_from_values
from labelweave.core.data.inputs import as_table, table_from_columns
from labelweave.core.data.label_columns import check_label_size, labels_from_numbers
from labelweave.core.data.labels import Labels
from labelweave.core.data.roles import has_id_name
from labelweave.core.data.samples import NeighbourIndex, Samples
from labelweave.core.data.spelling import is_missing
from labelweave.core.data.table import (
    MAX_COLUMNS,
    Table,
    cell_text,
    check_names,
    name_key,
    stack_tables,
    text_column,
)
from labelweave.core.data.words import UNSPACED, occurrences, pair_keys, tokenise
from labelweave.core.errors import (
    DataError,
    LabelweaveError,
    LabelweaveWarning,
    PluginError,
    SettingConflict,
    SettingError,
    import_extra,
    in_file,
    listed,
    nearest_name,
    quoted,
    under_key,
)
from labelweave.core.numerics.arrays import Bools, Floats, Index, Matrix
from labelweave.core.parts.blame import with_places
from labelweave.core.parts.fitted import Fitted, all_remarks, all_tallies
from labelweave.core.parts.interfaces import (
    Clusterer,
    DataSource,
    Encoder,
    Executor,
    Featurizer,
    LabelGraph,
    Learner,
    Method,
    Metric,
    Orderer,
    Preprocessor,
    Propagator,
    Reader,
    SampleGraph,
    Splitter,
)
from labelweave.core.parts.one_label import BinaryModel, OneLabelLearner
from labelweave.core.parts.overrides import grid_points, override, walk_settings
from labelweave.core.parts.registry import KINDS, Entry, Registry, catalogue, hookimpl
from labelweave.core.parts.results import (
    Centres,
    ColumnCoder,
    Conditional,
    FeatureMap,
    Influence,
    Linker,
    Predictor,
    Problems,
    Rule,
    Scaling,
    Scorer,
)
from labelweave.core.parts.settings import (
    Param,
    Part,
    Settings,
    build,
    declarations,
    default,
    describe_type,
    filled,
    name_of,
)
from labelweave.core.parts.yaml_text import parse_yaml, read_yaml
from labelweave.core.pipeline.estimator import Classifier
from labelweave.core.pipeline.evaluation import (
    Evaluation,
    Progress,
    choose_executor,
    label_table,
    mean_and_deviation,
    run_folds,
)
from labelweave.core.pipeline.folds import FoldResult, FoldTask, fold_tasks
from labelweave.core.pipeline.held_out import (
    inner_folds,
    shuffled_by_group,
    stratified_share,
    with_their_groups,
)
from labelweave.core.pipeline.loading import TEST_ROWS, conventions_of, open_data, split_labels
from labelweave.core.pipeline.model import Model, constant_label_warning
from labelweave.core.pipeline.recipe import Protocol, Recipe, locate, read_recipe
from labelweave.core.pipeline.scoring import metric_title
from labelweave.core.pipeline.training import Thresholder, Trial, complete_rows, draw_seed, require_weighing
from labelweave.core.progress import counted, stage

__all__ = [
    "KINDS",
    "MAX_COLUMNS",
    "TEST_ROWS",
    "UNSPACED",
    "BinaryModel",
    "Block",
    "Bools",
    "Centres",
    "Classifier",
    "Clusterer",
    "ColumnCoder",
    "Conditional",
    "DataError",
    "DataSource",
    "Dataset",
    "Encoder",
    "Entry",
    "Evaluation",
    "Executor",
    "FeatureMap",
    "Featurizer",
    "Fitted",
    "Floats",
    "FoldResult",
    "FoldTask",
    "Index",
    "Influence",
    "LabelGraph",
    "Labels",
    "LabelweaveError",
    "LabelweaveWarning",
    "Learner",
    "Linker",
    "Matrix",
    "Method",
    "Metric",
    "Model",
    "NeighbourIndex",
    "OneLabelLearner",
    "Orderer",
    "Param",
    "Part",
    "PluginError",
    "Predictor",
    "Preprocessor",
    "Problems",
    "Progress",
    "Propagator",
    "Protocol",
    "Reader",
    "Recipe",
    "Registry",
    "Rule",
    "SampleGraph",
    "Samples",
    "Scaling",
    "Scorer",
    "SettingConflict",
    "SettingError",
    "Settings",
    "Source",
    "Splitter",
    "Table",
    "Thresholder",
    "Trial",
    "all_remarks",
    "all_tallies",
    "as_table",
    "atomic_write",
    "build",
    "catalogue",
    "cell_text",
    "check_archive",
    "check_expansion",
    "check_label_size",
    "check_names",
    "choose_executor",
    "complete_rows",
    "constant_label_warning",
    "conventions_of",
    "counted",
    "declarations",
    "default",
    "describe_type",
    "draw_seed",
    "filled",
    "fold_tasks",
    "grid_points",
    "groups_from_values",
    "has_id_name",
    "hookimpl",
    "import_extra",
    "in_file",
    "inner_folds",
    "is_missing",
    "label_table",
    "labels_from_numbers",
    "listed",
    "locate",
    "mean_and_deviation",
    "metric_title",
    "name_key",
    "name_of",
    "nearest_name",
    "occurrences",
    "open_data",
    "override",
    "pair_keys",
    "parse_yaml",
    "parsed_by_library",
    "quoted",
    "read_arrays",
    "read_recipe",
    "read_yaml",
    "require_weighing",
    "run_folds",
    "shuffled_by_group",
    "split_labels",
    "stack_tables",
    "stage",
    "stratified_share",
    "table_from_columns",
    "text_column",
    "tokenise",
    "under_key",
    "walk_settings",
    "with_places",
    "with_their_groups",
    "write_text",
]
