"""The SVD of snapshots that are not kept."""

import copy
from typing import Any

import numpy as np

from rangeholder._arrays import NUMPY, Kind, columns, dense
from rangeholder._library import kernels
from rangeholder._matrices import is_dense, matrix
from rangeholder._requests import Target, limit, target
from rangeholder._results import Svd, svd_from, warn_if_missed

STATE_FORMAT = 1
_ARRAYS = ("basis", "pending", "mean", "core", "history")


def _set_inner_product(stream: Any, inner: Any, dtype: str, kind: Kind) -> None:
    if is_dense(inner) and np.ndim(inner) == 1:
        real = "float32" if dtype in ("float32", "complex64") else "float64"
        stream.set_weights(kind.place, columns(inner, "inner_product", real, kind).data)
        return
    m = matrix(inner, dtype, hermitian=True)
    if m.kind.device != kind.device:
        raise ValueError("inner_product is on another device than the snapshots")
    stream.set_product(kind.place, m.source)


def _own_copy(inner: Any) -> Any:
    """The stream reads an array's entries to the end, so the user's changes must not reach them."""
    if hasattr(inner, "detach"):
        return inner.detach().clone()
    return inner if hasattr(inner, "matmat") else copy.deepcopy(inner)


class StreamingSvd:
    """The SVD of a matrix whose columns, the snapshots, arrive over time and are not kept.

    This is also called incremental POD. The target is in the Frobenius norm, and is for all of the
    snapshots so far. The first snapshots fix the scalar type and the device. A stream can be
    pickled, and then goes on with the same bits.

    Parameters
    ----------
    tol, abs_tol, rank, explained_variance
        The target, as for `svd`. Give exactly one.
    inner_product : array, sparse matrix or LinearOperator, optional
        A positive definite matrix M, such as a mass matrix, or a vector with its diagonal. The
        modes then satisfy ``U.conj().T @ M @ U = I``, and the error is in the norm of M.
    center : bool
        Whether to subtract the mean snapshot. The result's ``mean`` then holds it.
    keep_v : bool
        If it is False, ``Vh`` has no columns, and the memory does not grow with the snapshots.
    max_rank : int, optional
        The largest rank to return. It also limits the memory.

    Examples
    --------
    >>> x = np.linspace(0, 1, 1000)
    >>> stream = rh.StreamingSvd(tol=1e-6)
    >>> for t in np.linspace(0, 1, 200):
    ...     stream.append(np.sin(x + t) + t)
    >>> stream.svd().U.shape
    (1000, 3)
    """

    def __init__(
        self,
        *,
        tol: float | None = None,
        abs_tol: float | None = None,
        rank: int | None = None,
        explained_variance: float | None = None,
        inner_product: Any = None,
        center: bool = False,
        keep_v: bool = True,
        max_rank: int | None = None,
    ) -> None:
        self._target = target(tol, abs_tol, rank, explained_variance)
        self._target.compiled()  # So that a wrong value is refused now.
        self._settings = (bool(keep_v), bool(center), limit("max_rank", max_rank))
        self._inner = _own_copy(inner_product)
        self._stream: Any = None
        self._dtype: str | None = None
        self._kind = NUMPY

    @property
    def shape(self) -> tuple[int, int]:
        """The length of a snapshot, and their number so far."""
        return (0, 0) if self._stream is None else (self._stream.rows, self._stream.cols)

    @property
    def _center(self) -> bool:
        return self._settings[1]

    def _new_stream(self, dtype: str, kind: Kind) -> Any:
        stream = kernels(dtype).Stream("StreamingSvd", self._target.compiled(), *self._settings)
        if self._inner is not None:
            _set_inner_product(stream, self._inner, dtype, kind)
        return stream

    def append(self, snapshots: Any) -> None:
        """Add one snapshot, or the columns of a matrix.

        Parameters
        ----------
        snapshots : array of shape (m,) or (m, p)
            They are converted to the type of the first ones.

        Raises
        ------
        ValueError
            For a NaN, an infinity or the wrong length. Nothing is then added, and the stream can
            go on.
        """
        if self._stream is not None:
            self._stream.append(self._kind.place, self._prepared(snapshots))
            return
        data, _shape, dtype, kind = columns(snapshots, "snapshots", center=self._center)
        stream = self._new_stream(dtype, kind)
        stream.append(kind.place, data)
        if self._stream is not None:  # Another thread has started it meanwhile.
            self.append(snapshots)
            return
        self._dtype, self._kind, self._stream = dtype, kind, stream

    def _prepared(self, snapshots: Any) -> Any:
        return columns(snapshots, "snapshots", self._dtype, self._kind, self._center).data

    def svd(self) -> Svd:
        """Return the SVD of all of the snapshots so far. The stream can go on afterwards."""
        if self._stream is None:
            raise ValueError("the stream has no snapshots yet")
        result = svd_from(self._stream.svd(self._kind.place), self.shape, self._kind)
        warn_if_missed(result, self._target, str(self._dtype), stacklevel=2)
        return result

    def __repr__(self) -> str:
        rows, cols = self.shape
        wanted = f"{self._target.keyword}={self._target.value:g}"
        return f"<StreamingSvd of {cols} snapshots of length {rows}, {wanted}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {
            "format": STATE_FORMAT,
            "target": tuple(self._target),
            "settings": self._settings,
            "inner_product": self._inner,
        }
        if self._stream is not None:
            tally, steps, *arrays = self._stream.state(self._kind.place)
            state |= {"tally": tally, "steps": np.array(steps, dtype=np.int64)}
            state |= dict(zip(_ARRAYS, map(self._kind.wrap, arrays), strict=True))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != STATE_FORMAT:
            raise ValueError(
                f"the stream was saved in format {state['format']}; upgrade rangeholder to read it"
            )
        self._target = Target(*state["target"])
        self._settings = state["settings"]
        self._inner = state["inner_product"]
        self._stream, self._dtype, self._kind = None, None, NUMPY
        if "tally" not in state:
            return
        arrays = [dense(state[name]) for name in _ARRAYS]
        self._dtype, self._kind = arrays[0].dtype, arrays[0].kind
        self._stream = self._new_stream(self._dtype, self._kind)
        self._stream.restore(
            self._kind.place, state["tally"], state["steps"].tolist(), *(a.data for a in arrays)
        )


def pod(
    A: Any,
    inner_product: Any = None,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    rank: int | None = None,
    explained_variance: float | None = None,
    center: bool = False,
    keep_v: bool = True,
    max_rank: int | None = None,
) -> Svd:
    """Find the proper orthogonal decomposition of the columns of a matrix, in an inner product.

    It takes the arguments of `StreamingSvd`. So `center` subtracts the mean of the columns, where
    that of `svd` subtracts the mean of the rows. With no inner product, `svd` is faster.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator
        Its columns are the snapshots.

    Returns
    -------
    Svd

    Examples
    --------
    >>> x = np.linspace(0, 1, 1000)
    >>> weights = np.full(1000, 1e-3)
    >>> U, S, Vh = rh.pod(np.sin(np.add.outer(x, x[::10])), weights, tol=1e-6)
    >>> np.allclose(U.T @ (weights[:, None] * U), np.eye(2))
    True
    """
    wanted = target(tol, abs_tol, rank, explained_variance)
    source, shape, dtype, kind = matrix(A, center=center)
    settings = (bool(keep_v), bool(center), limit("max_rank", max_rank))
    stream = kernels(dtype).Stream("pod", wanted.compiled(), *settings)
    if inner_product is not None:
        _set_inner_product(stream, inner_product, dtype, kind)
    stream.append_all(kind.place, source)
    result = svd_from(stream.svd(kind.place), shape, kind)
    warn_if_missed(result, wanted, dtype, stacklevel=2)
    return result
