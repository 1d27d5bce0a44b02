"""A recipe on hierarchical data in Clus's form: trained on NAME.train and NAME.valid, and scored on NAME.test.

python benchmarks/hierarchy.py ../shared/datasets/cellcycle/cellcycle_FUN
python benchmarks/hierarchy.py ../shared/datasets/cellcycle/cellcycle_GO --without-top
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import labelweave as lw
from labelweave.core import Table, open_data, stack_tables


def rows_of(stem: Path, parts: list[str]) -> Table:
    files = [next(stem.parent.glob(f"{stem.name}.{part}.arff*")) for part in parts]
    return stack_tables([table for file in files for _, table in open_data(file)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stem", type=Path)
    parser.add_argument("--recipe", default="auto")
    parser.add_argument("--without-top", action="store_true", help="leave the top level out of the area")
    parser.add_argument(
        "--valid", action="store_true", help="train on train and score on valid, for making choices"
    )
    options = parser.parse_args()
    train, test = (["train"], ["valid"]) if options.valid else (["train", "valid"], ["test"])
    data = lw.load_data(rows_of(options.stem, train), test=rows_of(options.stem, test))
    warnings.simplefilter("ignore", lw.LabelweaveWarning)  # Many classes have no example.
    started = time.process_time()
    model = lw.load_recipe(options.recipe).fit(data)
    seconds = time.process_time() - started

    scores, on, hierarchy = model.predict_proba(data.test), model.predict(data.test), model.fitted.hierarchy
    assert hierarchy is not None
    counted = hierarchy.levels >= options.without_top
    area = average_precision_score(data.test.Y[:, counted].ravel(), scores[:, counted].ravel())
    f1 = lw.measure(data.test, scores, on, ["hierarchical_f1"])["hierarchical_f1"]
    above = [values[:, hierarchy.children] > values[:, hierarchy.parents] for values in (scores, on)]
    print(
        f"{options.stem.name}, {options.recipe}: pooled area {area:.4f}, hierarchical F1 {f1:.4f}, "
        f"{np.hstack(above).any(axis=1).sum()} rows with a child above its parent, {seconds:.0f} CPU s to fit"
    )


if __name__ == "__main__":
    main()
