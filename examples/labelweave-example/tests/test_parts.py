import pytest

import labelweave as lw
from labelweave.core.contracts import check_part


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("orderer", "frequent_first"),
        ("learner", "diagonal_lda"),
        ("featurizer", "top_columns"),
        ("propagator", "short_walks"),
        ("metric", "log_loss"),
        ("method", "prototypes"),
        ("recipe", "example"),
    ],
)
def test_contract(kind, name):
    check_part(kind, name)


def test_the_recipe_learns():
    assert lw.evaluate("example", "generated").metrics["average_precision"]["mean"] > 0.85
