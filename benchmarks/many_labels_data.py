"""Generated rows with very many labels."""

import numpy as np
from scipy import sparse

WORDS, LABEL_WORDS, TOPIC_WORDS, LABELS_IN_A_TOPIC = 50_000, 12, 60, 30


def tagged_rows(rows, labels, seed=0):
    """Sparse X and Y. A row has up to three labels, mostly of one topic, and some labels are far commoner than others.

    Its 48 words are drawn from its labels' own words, from their topics' words and from common words.
    """
    rng = np.random.default_rng(seed)
    topics = max(labels // LABELS_IN_A_TOPIC, 1)
    own_words = rng.integers(WORDS, size=(labels, LABEL_WORDS))
    topic_words = rng.integers(WORDS, size=(topics, TOPIC_WORDS))

    def skewed(count, size, power):
        shares = (np.arange(count) + 5.0) ** -power
        return rng.choice(count, size, p=shares / shares.sum())

    topic = skewed(topics, (rows, 3), 0.5)
    topic = np.where(rng.random((rows, 3)) < 0.7, topic[:, :1], topic)
    tags = topic + topics * skewed(labels // topics, (rows, 3), 0.7)
    words = np.hstack(
        [
            own_words[tags[:, :, None], rng.integers(LABEL_WORDS, size=(rows, 3, 2))].reshape(rows, -1),
            topic_words[topic[:, :, None], rng.integers(TOPIC_WORDS, size=(rows, 3, 4))].reshape(rows, -1),
            skewed(WORDS, (rows, 30), 1.0),
        ]
    )
    return _marked(words, WORDS), _marked(rng.permutation(labels)[tags], labels)


def _marked(columns, width):
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    counts = sparse.csr_array((np.ones(columns.size), (rows, columns.ravel())), (len(columns), width))
    return (counts > 0).astype(float)
