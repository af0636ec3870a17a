"""Estimators that replace scikit-learn's by a change of import.

They derive from scikit-learn's own, and have the same parameters, attributes and methods.
"""

import math
import numbers
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import decomposition
from sklearn.decomposition._pca import _infer_dimension
from sklearn.utils import assert_all_finite, check_random_state, gen_batches
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from rangeholder._arrays import check_exact_for_centering, dense
from rangeholder._factorizations import svd
from rangeholder._library import kernels
from rangeholder._matrices import matrix
from rangeholder._requests import Options
from rangeholder._results import Svd
from rangeholder._streaming import StreamingSvd

__all__ = ["PCA", "TruncatedSVD"]

Values = np.ndarray[Any, Any]

_ENTRIES_IN_A_BATCH = 2**24  # Rows are centred, or made dense, 128 MiB at a time.


def _validated(estimator: Any, X: Any, reset: bool, center: bool = False) -> Any:
    """The library finds NaNs in its first pass, so scikit-learn need not make one for them."""
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries; fill them in or remove them first")
    if center and isinstance(X, np.ndarray):
        check_exact_for_centering(X)
    elif center and hasattr(X, "select_dtypes"):
        check_exact_for_centering(X.select_dtypes("integer").to_numpy())
    return validate_data(
        estimator,
        X,
        reset=reset,
        dtype=[np.float64, np.float32],
        accept_sparse=("csr", "csc"),
        ensure_all_finite=False,
    )


def _options(estimator: Any, exact: bool, dtype: Any) -> Options:
    """With no `random_state` the seed is fixed. A `tol` of 0 asks for what rounding allows."""
    options: Options = {}
    if estimator.random_state is not None:
        options["seed"] = int(check_random_state(estimator.random_state).randint(2**31))
    if exact:
        options["residual_tol"] = max(estimator.tol, np.finfo(dtype).eps ** 0.5)
    return options


def _signs(components: Values) -> Values:
    """These make the largest entry of each row positive, as scikit-learn does."""
    largest = np.abs(components).argmax(axis=1)
    signs: Values = np.sign(components[np.arange(len(components)), largest])
    return signs


def _scores(X: Any, mean: Values | None, components: Values) -> Values:
    """``(X - mean) @ components.T``. A dense X loses no digits to a large mean."""
    source, _shape, dtype, _kind = matrix(X, np.result_type(X.dtype, components.dtype).name)
    inside = None if mean is None or issparse(X) else dense(mean, dtype).data
    scores: Values = kernels(dtype).project(None, source, inside, dense(components.T, dtype).data)
    if mean is not None and inside is None:
        scores -= mean @ components.T
    if scores.size == 0 or not math.isfinite(scores[:, 0].sum()):
        assert_all_finite(X, input_name="X")
    return scores


def _mean_and_scatter(rows: Values) -> tuple[Values, Values]:
    """Returns the mean, and a short matrix with the same Gram matrix as the centred rows."""
    if len(rows) <= 2 * rows.shape[1]:
        mean = rows.mean(axis=0, dtype=np.float64)
        return mean, (rows - mean).astype(rows.dtype, copy=False)
    f = svd(rows, rank=rows.shape[1], center=True)
    return np.asarray(f.mean, np.float64), f.S[:, None] * f.Vh


class PCA(decomposition.PCA):  # type: ignore[misc]
    """Principal component analysis, for dense or sparse data, at once or in batches.

    ``PCA(0.95)`` keeps that share of the variance without finding the other components, and
    ``PCA(50)`` keeps 50 components. Both work on sparse data too. X is never changed.

    The parameters are those of `sklearn.decomposition.PCA`. With ``svd_solver="full"``, the result
    comes from a direct SVD, and with ``"arpack"`` it is iterated until its residuals are under
    `tol`. Any other solver lets the library choose its method; the singular values are then within
    0.1% at a fixed number of components, and within 1% at a share of the variance. `copy`,
    `iterated_power`, `n_oversamples` and `power_iteration_normalizer` have no effect.

    Examples
    --------
    >>> from rangeholder.sklearn import PCA
    >>> X = np.array([[12.0, 5.0], [8.0, 5.0], [10.0, 6.0], [10.0, 4.0]])
    >>> pca = PCA(0.75).fit(X)
    >>> pca.explained_variance_ratio_.round(6)
    array([0.8])
    >>> pca.transform([[13.0, 7.0]]).round(6)
    array([[3.]])
    """

    def _target(self, most: int) -> dict[str, Any]:
        wanted = self.n_components
        if wanted is None or wanted == "mle":
            return {"rank": most}
        if not isinstance(wanted, numbers.Integral):
            return {"explained_variance": wanted}
        if int(wanted) > most:
            raise ValueError(
                f"n_components={wanted} must be between 0 and min(n_samples, n_features)={most}"
            )
        return {"rank": wanted}

    def _adopt(self, f: Svd, directions: Values, n_samples: int) -> Values:
        """Sets the attributes from an SVD whose directions are these rows. Returns their signs."""
        most = min(n_samples, directions.shape[1])
        freedom = max(n_samples - 1, 1)
        kept = min(f.rank, most)
        if self.n_components == "mle":
            kept = int(_infer_dimension(f.S**2 / freedom, n_samples))
        signs = _signs(directions[:kept])
        self.components_ = np.ascontiguousarray(directions[:kept] * signs[:, None])
        self.mean_: Any = f.mean
        self.n_components_ = kept
        self.n_samples_ = self.n_samples_seen_ = n_samples
        self.singular_values_ = f.S[:kept]
        self.explained_variance_ = self.singular_values_**2 / freedom
        self.explained_variance_ratio_ = (self.singular_values_ / (f.norm or 1)) ** 2
        left_out = f.norm**2 - float(np.sum(f.S[:kept].astype(np.float64) ** 2))
        if kept == f.rank and f.error**2 < np.finfo(f.S.dtype).eps ** 0.5:
            left_out = (f.error * f.norm) ** 2  # The difference has lost half of its digits.
        self.noise_variance_ = max(left_out, 0) / freedom / (most - kept) if kept < most else 0.0
        return signs

    def _fit_svd(self, X: Any) -> tuple[Any, Svd, Values]:
        self._validate_params()
        X = _validated(self, X, reset=True, center=True)
        if self.n_components == "mle" and X.shape[0] < X.shape[1]:
            raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
        options = _options(self, self.svd_solver == "arpack", X.dtype)
        if self.svd_solver == "full" and not issparse(X):
            options["method"] = "direct"
        f = svd(X, center=True, **self._target(min(X.shape)), **options)
        self._batches: dict[str, Any] | None = None
        return X, f, self._adopt(f, f.Vh, X.shape[0])

    def fit(self, X: Any, y: Any = None) -> "PCA":
        """Find the components of the rows of X, and forget any earlier rows."""
        self._fit_svd(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Values:
        """Find the components of the rows of X, and return the scores of those rows."""
        X, f, signs = self._fit_svd(X)
        if f.method not in ("gram", "direct"):  # Only those two make U * S equal to X @ V.
            return self._whitened(_scores(X, self.mean_, self.components_))
        scores: Values = f.U[:, : self.n_components_]
        scores *= self.singular_values_ * signs
        return self._whitened(scores)

    def transform(self, X: Any) -> Values:
        """Return the scores of the rows of X."""
        check_is_fitted(self)
        X = _validated(self, X, reset=False, center=True)
        return self._whitened(_scores(X, self.mean_, self.components_))

    def _whitened(self, scores: Values) -> Values:
        if self.whiten:
            scores /= np.maximum(np.sqrt(self.explained_variance_), np.finfo(scores.dtype).eps)
        return scores

    def partial_fit(self, X: Any, y: Any = None) -> "PCA":
        """Add the rows of X to those seen so far, which are not kept.

        A share of the variance is met for all of the rows together. A batch may have any size.
        After `fit`, it goes on from the components that `fit` kept, and counts the rest of that
        variance as lost.

        Examples
        --------
        >>> from rangeholder.sklearn import PCA
        >>> pca = PCA(0.75).partial_fit([[12.0, 5.0], [8.0, 5.0]])
        >>> pca.partial_fit([[10.0, 6.0], [10.0, 4.0]]).explained_variance_ratio_.round(6)
        array([0.8])
        """
        self._validate_params()
        if self.n_components == "mle":
            raise ValueError("partial_fit cannot take n_components='mle'")
        X = _validated(self, X, reset=not hasattr(self, "components_"), center=True)
        stream, mean, seen = self._resumed(X.shape[1])
        rows = X.tocsr() if issparse(X) else X
        for batch in gen_batches(X.shape[0], max(_ENTRIES_IN_A_BATCH // X.shape[1], 1)):
            part = rows[batch].toarray() if issparse(X) else rows[batch]
            own_mean, scatter = _mean_and_scatter(part)
            # Chan, Golub and LeVeque's update: the two means' difference is one more direction.
            shift, share = own_mean - mean, len(part) / (seen + len(part))
            between = (math.sqrt(seen * share) * shift).astype(scatter.dtype)
            stream.append(np.vstack([scatter, between]).T)
            mean, seen = mean + share * shift, seen + len(part)
        f = stream.svd()
        f.mean = mean.astype(f.U.dtype)
        self._batches = {
            "n_components": self.n_components,
            "rows_mean": mean,
            **stream.__getstate__(),
        }
        self._adopt(f, f.U.T, seen)
        return self

    def _resumed(self, n_features: int) -> tuple[StreamingSvd, Values, int]:
        """A stream with the scatter of the rows so far, and their mean and number."""
        stream = StreamingSvd(**self._target(n_features), keep_v=False)
        if not hasattr(self, "components_"):
            return stream, np.zeros(n_features), 0
        if self._batches is None:
            self._seed(stream)
            return stream, self.mean_.astype(np.float64), self.n_samples_
        if self._batches["n_components"] != self.n_components:
            raise ValueError("n_components has changed since partial_fit was last called")
        stream.__setstate__(self._batches)
        return stream, self._batches["rows_mean"], self.n_samples_

    def _seed(self, stream: StreamingSvd) -> None:
        """Gives a stream the components that `fit` kept, and tells it how much `fit` left out."""
        stream.append(self.components_.T * self.singular_values_)
        stream.svd()
        state = stream.__getstate__()
        share = float(np.sum(self.explained_variance_ratio_, dtype=np.float64))
        lost = state["tally"]["total"] * max(1 / share - 1, 0) if share > 0 else 0
        state["tally"]["total"] += lost
        state["tally"]["from_basis"] += lost
        stream.__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.array_api_support = False
        tags.input_tags.sparse = True
        return tags


class TruncatedSVD(decomposition.TruncatedSVD):  # type: ignore[misc]
    """The leading singular vectors of data that is not centred, as in latent semantic analysis.

    The parameters are those of `sklearn.decomposition.TruncatedSVD`. The singular values are within
    0.1% of the true ones. With ``algorithm="arpack"``, the result is iterated until its residuals
    are under `tol`. `n_iter`, `n_oversamples` and `power_iteration_normalizer` have no effect.

    Examples
    --------
    >>> from scipy.sparse import diags_array
    >>> from rangeholder.sklearn import TruncatedSVD
    >>> TruncatedSVD(2).fit(diags_array([1.0, 4.0, 3.0, 2.0])).singular_values_.round(6)
    array([4., 3.])
    """

    def fit_transform(self, X: Any, y: Any = None) -> Values:
        """Find the components of X, and return the scores of its rows."""
        self._validate_params()
        X = _validated(self, X, reset=True)
        if self.n_components > X.shape[1]:
            raise ValueError(
                f"n_components({self.n_components}) must be <= n_features({X.shape[1]})."
            )
        f = svd(X, rank=self.n_components, **_options(self, self.algorithm == "arpack", X.dtype))
        self.components_ = np.ascontiguousarray(f.Vh * _signs(f.Vh)[:, None])
        self.singular_values_ = f.S
        scores = _scores(X, None, self.components_)
        self.explained_variance_ = np.var(scores, axis=0)
        if issparse(X):
            total = mean_variance_axis(X, axis=0)[1].sum()
        else:
            total = svd(X, rank=0, center=True).norm ** 2 / len(X)
        self.explained_variance_ratio_ = self.explained_variance_ / (total or 1)
        return scores

    def transform(self, X: Any) -> Values:
        """Return the scores of the rows of X."""
        check_is_fitted(self)
        return _scores(_validated(self, X, reset=False), None, self.components_)
