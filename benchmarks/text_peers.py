"""What people use today for text with few labels. These need PyTorch."""

import tempfile
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression


@cache
def sentence_transformer(name):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu")


def balanced_head(vectors, Y, test_vectors):
    """Class-balanced logistic regression at C = 10 for each label. A label with no example scores 0."""
    scores = np.zeros((len(test_vectors), Y.shape[1]))
    for label in np.flatnonzero(Y.any(axis=0) & ~Y.all(axis=0)):
        head = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(vectors, Y[:, label])
        scores[:, label] = head.predict_proba(test_vectors)[:, 1]
    return scores


@cache
def frozen_vectors(name, texts):
    return sentence_transformer(name).encode(list(texts), normalize_embeddings=True)


def frozen(name, texts, Y, test_texts):
    return balanced_head(frozen_vectors(name, tuple(texts)), Y, frozen_vectors(name, tuple(test_texts)))


def fit_setfit(name, texts, Y):
    """One epoch of 20 iterations. Returns the tuned sentence model."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(name, multi_target_strategy="one-vs-rest", device="cpu")
    rows = Dataset.from_dict({"text": list(texts), "label": Y[:, Y.any(axis=0)].tolist()})
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_epochs=1,
            num_iterations=20,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model, arguments, train_dataset=rows).train()
    return model.model_body


def setfit_scores(body, texts, Y, test_texts):
    """With a balanced head, since SetFit's own gives few tags on so few rows."""
    vectors, test_vectors = (
        body.encode(list(each), normalize_embeddings=True) for each in (texts, test_texts)
    )
    return balanced_head(vectors, Y, test_vectors)
