"""Takes a dense array, a sparse matrix or an operator as the compiled calls need it."""

from typing import Any, NamedTuple

import numpy as np

from rangeholder._arrays import NUMPY, Kind, check_exact_for_centering, dense, scalar_for
from rangeholder._library import core


class Matrix(NamedTuple):
    source: Any
    shape: tuple[int, ...]
    dtype: str
    kind: Kind


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(f"a matrix must have two dimensions, but this has the shape {shape}")


def _sparse(a: Any, dtype: str | None, center: bool) -> Matrix:
    _check_shape(a.shape)
    rows = a.tocsr()
    if center:
        check_exact_for_centering(rows.data)
    values = dense(np.ascontiguousarray(rows.data[: rows.nnz]), dtype)
    indices = np.ascontiguousarray(rows.indices[: rows.nnz])
    offsets = np.ascontiguousarray(rows.indptr, dtype=np.int64)
    canonical = indices.dtype == np.int32 and bool(rows.has_canonical_format)
    source = core().Source.sparse(*a.shape, values.data, offsets, indices, canonical)
    return Matrix(source, a.shape, values.dtype, NUMPY)


def _operator(a: Any, dtype: str | None, hermitian: bool) -> Matrix:
    _check_shape(a.shape)
    name = scalar_for(np.dtype(a.dtype).name, dtype)

    def product(adjoint: bool, x: Any) -> Any:
        if hermitian or not adjoint:
            return dense(a.matmat(x), name).data
        try:
            return dense(a.rmatmat(x), name).data
        except (NotImplementedError, TypeError) as error:  # SciPy raises either for a missing one.
            raise TypeError(
                f"the operator's adjoint failed; does it have rmatvec? {error}"
            ) from error

    norm = float(a.frobenius_norm()) if hasattr(a, "frobenius_norm") else None
    return Matrix(core().Source.operator(*a.shape, product, norm), a.shape, name, NUMPY)


def is_dense(a: Any) -> bool:
    return type(a) is np.ndarray or not (hasattr(a, "tocsr") or hasattr(a, "matmat"))


def matrix(
    a: Any, dtype: str | None = None, center: bool = False, hermitian: bool = False
) -> Matrix:
    """Prepare a matrix of any kind. A Hermitian operator need not have an adjoint."""
    if is_dense(a):
        data, shape, name, kind = dense(a, dtype, center)
        _check_shape(shape)
        return Matrix(core().Source.dense(data), shape, name, kind)
    return _sparse(a, dtype, center) if hasattr(a, "tocsr") else _operator(a, dtype, hermitian)
