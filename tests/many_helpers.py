import numpy as np
import pandas as pd
from scipy import sparse


def _tags_and_words(rows, labels, seed):
    """Two tags a row. Its words are two of each tag's three, and four common ones."""
    rng = np.random.default_rng(seed)
    tags = rng.integers(labels, size=(rows, 2))
    own = 3 * tags[:, :, None] + rng.integers(3, size=(rows, 2, 2))
    return tags, np.hstack([own.reshape(rows, -1), 3 * labels + rng.integers(50, size=(rows, 4))])


def many_labelled(rows, labels, seed=0):
    """Sparse X and Y."""

    def marked(columns, width):
        places = np.arange(columns.size) // columns.shape[1], columns.ravel()
        return (sparse.csr_array((np.ones(columns.size), places), (rows, width)) > 0) * 1.0

    tags, words = _tags_and_words(rows, labels, seed)
    return marked(words, 3 * labels + 50), marked(tags, labels)


def many_tagged_texts(rows, labels, seed=0):
    tags, words = _tags_and_words(rows, labels, seed)
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (3 * labels + 50, 7))
    texts = [" ".join(map("".join, letters[row])) for row in words]
    return pd.DataFrame(
        {"text": texts, "tags": [";".join(f"t{j}" for j in sorted(set(row))) for row in tags]}
    )
