"""The seven classifiers of Yezzi-Woodley et al. (arXiv 2205.10430), from scikit-learn."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from remorph_nb.errors import RemorphError, unknown
from remorph_nb.landmarks import Floats, Indices

CLASSIFIERS = {
    "random_forest": "Random forest",
    "linear_svm": "Linear SVM",
    "rbf_svm": "RBF SVM",
    "neural_network": "Neural network",
    "lda": "LDA",
    "naive_bayes": "Naive Bayes",
    "knn": "Nearest neighbours",
}
NETWORK = (100, 200, 400)
NEIGHBOURS, EPOCHS, BATCH = 25, 20, 128


def fit_and_predict(
    classifier: str,
    train: Floats,
    labels: Indices,
    test: Floats,
    *,
    seed: int = 0,
    neighbours: int = NEIGHBOURS,
    network: Sequence[int] = NETWORK,
) -> Indices:
    """Scale and fit on `train` (n, p) and `labels` (n,) alone, and label `test` (m, p)."""
    if classifier not in CLASSIFIERS:
        raise unknown("classifier", classifier, CLASSIFIERS)
    if not np.ptp(train, axis=0).any():
        return np.full(len(test), np.bincount(labels).argmax())
    with checks_skipped():
        # Naive Bayes has a variance of its own for each feature. Scaling would only lower their
        # floor, and let a category that one class never shows overrule everything else.
        if classifier == "naive_bayes":
            return GaussianNB().fit(train, labels).predict(test)
        train, test = _scaled(train, test)
        if classifier == "random_forest":
            return RandomForestClassifier(random_state=seed).fit(train, labels).predict(test)
        if classifier == "neural_network":
            return _network(train, labels, test, seed, network)
        if classifier == "lda":
            return LinearDiscriminantAnalysis().fit(train, labels).predict(test)
        if classifier == "knn":
            return (
                KNeighborsClassifier(min(neighbours, len(train))).fit(train, labels).predict(test)
            )
        return _svm(train, labels, test, classifier.removesuffix("_svm"))


@contextmanager
def checks_skipped() -> Iterator[None]:
    """Skip scikit-learn's checks of input that is checked already: they dominate small fits."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        yield


def _scaled(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    """Standardise by the training rows. 0/1 columns keep their scale, or rare ones would tower."""
    kept = ((train == 0) | (train == 1)).all(axis=0) | (np.ptp(train, axis=0) == 0)
    mean, scale = train.mean(axis=0), np.where(kept, 1, train.std(axis=0))
    return (train - mean) / scale, (test - mean) / scale


def _svm(train: Floats, labels: Indices, test: Floats, kernel: str) -> Indices:
    """Copies of a row become its weight: the same fit, and far quicker on bootstrapped data."""
    rows, copies = np.unique(np.column_stack([train, labels]), axis=0, return_counts=True)
    model = SVC(kernel=kernel, gamma=1 / train.var(axis=0).sum())
    return model.fit(rows[:, :-1], rows[:, -1].astype(int), sample_weight=copies).predict(test)


def _network(
    train: Floats, labels: Indices, test: Floats, seed: int, layers: Sequence[int]
) -> Indices:
    if not layers or not all(isinstance(size, int) and 0 < size <= 10_000 for size in layers):
        raise RemorphError(f"Give the network as layers of 1 to 10000 units, not {layers!r}.")
    model = MLPClassifier(
        tuple(layers), max_iter=EPOCHS, batch_size=min(BATCH, len(train)), random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # stopped early
        return model.fit(train, labels).predict(test)
