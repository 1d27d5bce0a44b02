import numpy as np
import pytest

from labelweave.core import Block, Encoder, Featurizer, Samples, build

CHINESE = [
    "猛龙击败勇士夺得总冠军库里落寞离场",
    "上港在客场2-0战胜北京国安获得网友支持",
    "公司宣布裁员30人并关闭两家工厂",
]


def fitted(texts):
    return build(Encoder, "tfidf").fit_column(np.array(texts, object))


def test_a_stray_number_does_not_take_half_of_a_chinese_text():
    coder = fitted(CHINESE)
    rows = coder.encode(np.array(CHINESE, object)).toarray()
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1)
    assert 0 < (rows[2, -len(coder.pieces) :] ** 2).sum() < 0.12


def test_in_english_words_and_pieces_share_a_row_equally():
    coder = fitted(texts := ["please refund my order", "the parcel never arrived"])
    assert (coder.encode(np.array(texts, object)).toarray()[:, -len(coder.pieces) :] ** 2).sum(
        axis=1
    ) == pytest.approx(0.5)


def test_a_text_that_is_nearly_all_strange_stays_short():
    coder = fitted(texts := ["please refund order 30", "the parcel never arrived", "where is my parcel"])
    rows = coder.encode(np.array([*texts, "refnd", CHINESE[2] * 3], object))
    lengths = np.linalg.norm(rows.toarray(), axis=1)
    assert (lengths[3], lengths[4] < 0.55) == (pytest.approx(1), True)
    samples = Samples(rows, [Block("text", "words", 0, rows.shape[1])])
    features = build(Featurizer, "unit_length").fit_features(samples, None, None)
    assert np.linalg.norm(features.transform(rows, features.columns_of(0)).toarray()[4]) < 0.8
