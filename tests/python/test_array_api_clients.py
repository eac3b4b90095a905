"""scikit-learn and SciPy compute on Tensors, agree with NumPy, and give the same bits on any threads."""

import os

import axfold as af
import axfold.array_api as xp
import numpy as np
import pytest
from arrays import assert_same_bits

# SciPy reads this once, when it is first imported.
os.environ["SCIPY_ARRAY_API"] = "1"
sklearn = pytest.importorskip("sklearn")
from scipy import special, stats  # noqa: E402
from sklearn import metrics, preprocessing  # noqa: E402
from sklearn.metrics import pairwise  # noqa: E402

ROWS, COLUMNS = 2**14, 16


class Data:
    def __init__(self, convert):
        random = np.random.default_rng(0)
        x = random.normal(3, 2, (ROWS, COLUMNS))
        y = x + random.normal(size=x.shape)
        self.x, self.y, self.narrow = convert(x), convert(y), convert(x.astype(np.float32))
        self.gappy = convert(np.where(random.random(x.shape) < 0.1, np.nan, x))
        self.weights = convert(random.random(x.shape) + 0.1)
        self.few = convert(y[:24])
        self.labels, self.guesses = (convert(random.integers(0, 5, x.size)) for _ in range(2))


def flat(x):
    return x.reshape(-1)


CALLS = {
    "StandardScaler": lambda d: preprocessing.StandardScaler().fit(d.x).partial_fit(d.y).transform(d.x),
    "StandardScaler with NaN": lambda d: preprocessing.StandardScaler().fit_transform(d.gappy),
    "MinMaxScaler": lambda d: preprocessing.MinMaxScaler(clip=True).fit(d.gappy).transform(d.y),
    "MaxAbsScaler": lambda d: preprocessing.MaxAbsScaler().fit_transform(d.narrow),
    "Normalizer": lambda d: preprocessing.Normalizer().fit_transform(d.x),
    "LabelEncoder": lambda d: preprocessing.LabelEncoder().fit_transform(d.labels * 3),
    "r2_score": lambda d: metrics.r2_score(d.x, d.y, multioutput="raw_values"),
    "mean_squared_error": lambda d: metrics.mean_squared_error(
        flat(d.x), flat(d.y), sample_weight=flat(d.weights), multioutput="raw_values"
    ),
    "accuracy_score": lambda d: metrics.accuracy_score(d.labels, d.guesses, sample_weight=flat(d.weights)),
    "precision_recall_curve": lambda d: metrics.precision_recall_curve(d.x[:, 0] > 3, d.y[:, 0]),
    "pairwise_distances": lambda d: metrics.pairwise_distances(d.x, d.few),
    "euclidean_distances": lambda d: pairwise.euclidean_distances(d.narrow[24:], d.narrow[:24]),
    "cosine_distances": lambda d: pairwise.cosine_distances(d.x, d.few),
    "rbf_kernel": lambda d: pairwise.rbf_kernel(d.x, d.few),
    "describe": lambda d: stats.describe(flat(d.x)),
    "zscore": lambda d: stats.zscore(d.gappy, nan_policy="omit"),
    "gmean": lambda d: stats.gmean(d.weights, axis=None, weights=d.weights),
    "variation": lambda d: stats.variation(d.narrow, axis=None),
    "circmean": lambda d: stats.circmean(d.x),
    "rankdata": lambda d: stats.rankdata(d.labels),
    "quantile": lambda d: stats.quantile(d.x, 0.3, axis=0),
    "pearsonr": lambda d: tuple(stats.pearsonr(d.x, d.weights)),
    "ttest_ind": lambda d: tuple(stats.ttest_ind(d.x, d.y)),
    "logsumexp": lambda d: special.logsumexp(d.narrow),
    "logsumexp with signs": lambda d: special.logsumexp(d.x, axis=0, b=d.y, return_sign=True),
    "logsumexp of complex": lambda d: special.logsumexp(d.x + 1j * d.weights, axis=0),
    "softmax": lambda d: special.softmax(d.x, axis=0),
}
GIVE_A_FLOAT = {"accuracy_score"}


def leaves(result):
    return [leaf for each in result for leaf in leaves(each)] if isinstance(result, tuple) else [result]


@pytest.fixture(scope="module")
def data():
    return Data(np.asarray), Data(xp.asarray)


@pytest.fixture
def exported_sizes(monkeypatch):
    """The size of each Tensor that becomes another library's array."""
    sizes = []

    def watched(method):
        return lambda x, *arguments, **keywords: sizes.append(x.size) or method(x, *arguments, **keywords)

    for name in ("__array__", "__dlpack__"):
        monkeypatch.setattr(af.Tensor, name, watched(getattr(af.Tensor, name)))
    return sizes


@pytest.fixture
def dispatching():
    with sklearn.config_context(array_api_dispatch=True):
        yield
    af.set_num_threads(None)


@pytest.mark.usefixtures("dispatching")
@pytest.mark.parametrize("name", CALLS)
def test_client(name, data, exported_sizes):
    arrays, tensors = data
    results = []
    for threads in (1, 2, 3):
        af.set_num_threads(threads)
        results.append(leaves(CALLS[name](tensors)))
    # SciPy gets a p-value from NumPy, for each column.
    assert max(exported_sizes, default=0) <= COLUMNS

    for wanted, first, *others in zip(leaves(CALLS[name](arrays)), *results, strict=True):
        assert isinstance(first, float if name in GIVE_A_FLOAT else af.Tensor)
        tolerance = 1e-4 if np.asarray(wanted).dtype == np.float32 else 1e-10
        np.testing.assert_allclose(np.asarray(first), wanted, rtol=tolerance, atol=tolerance, strict=True)
        for other in others:
            assert_same_bits(*(np.atleast_1d(each).copy().view(np.uint8) for each in (other, first)))
