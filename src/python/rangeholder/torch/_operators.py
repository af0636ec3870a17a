"""The incremental QR as PyTorch's custom operators, without their derivatives.

A state is three tensors: the reflectors V, which are padded to the m x n of the matrix, their
triangular factors T, and R. Every output is column-major.
"""

from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

from rangeholder._arrays import Place, dense
from rangeholder._library import kernels

State = tuple[Tensor, Tensor, Tensor]
Pair = tuple[Tensor, Tensor]


def _empty(like: Tensor, rows: Any, cols: Any) -> Tensor:
    return like.new_empty_strided((rows, cols), (1, torch.sym_max(rows, 1)))


def _empty_state(like: Tensor, rows: Any, cols: Any) -> State:
    k = torch.sym_min(rows, cols)
    return _empty(like, rows, cols), _empty(like, k, k), _empty(like, k, cols)


def _empty_factors(v: Tensor, r: Tensor, start: int, end: int) -> Pair:
    return _empty(v, v.shape[0], end - start), _empty(r, *r.shape)


def _raw(*tensors: Tensor) -> list[Any]:
    return [dense(tensor).data for tensor in tensors]


def _compiled(tensor: Tensor) -> tuple[Any, Place]:
    _data, _shape, dtype, kind = dense(tensor)
    return kernels(dtype).Qr, kind.place


class _Borrowed:
    """A factorisation that refers to a state's tensors, which this keeps alive."""

    def __init__(self, *state: Tensor) -> None:
        self._tensors = [part.resolve_conj().resolve_neg().mT.contiguous().mT for part in state]
        qr_type, self.place = _compiled(state[0])
        self.qr = qr_type.borrow(self.place, *_raw(*self._tensors))


def _saved(qr: Any, place: Place, like: Tensor) -> State:
    state = _empty_state(like, qr.rows, qr.cols)
    qr.save(place, *_raw(*state))
    return state


@custom_op("rangeholder::qr", mutates_args=())
def factor(a: Tensor) -> State:
    qr_type, place = _compiled(a)
    return _saved(qr_type.factor(place, *_raw(a)), place, a)


@custom_op("rangeholder::qr_from_factors", mutates_args=())
def from_factors(q: Tensor, r: Tensor) -> State:
    qr_type, place = _compiled(q)
    return _saved(qr_type.from_factors(place, *_raw(q, r)), place, q)


@custom_op("rangeholder::qr_append", mutates_args=())
def append(v: Tensor, t: Tensor, r: Tensor, block: Tensor) -> State:
    old = _Borrowed(v, t, r)
    old.qr.append(old.place, *_raw(block))
    return _saved(old.qr, old.place, v)


@custom_op("rangeholder::qr_factors", mutates_args=())
def factors(v: Tensor, t: Tensor, r: Tensor, start: int, end: int, positive: bool) -> Pair:
    """Returns Q[:, start:end] and all of R."""
    state = _Borrowed(v, t, r)
    q, r_out = _empty_factors(v, r, start, end)
    state.qr.q_columns(state.place, start, end, *_raw(q), positive)
    state.qr.r_columns(state.place, 0, r.shape[1], *_raw(r_out), positive)
    return q, r_out


@custom_op("rangeholder::qr_factors_jvp", mutates_args=())
def factors_jvp(
    v: Tensor, t: Tensor, r: Tensor, da: Tensor, start: int, end: int, positive: bool
) -> Pair:
    state = _Borrowed(v, t, r)
    tangents = _empty_factors(v, r, start, end)
    state.qr.jvp(state.place, *_raw(da), start, end, *_raw(*tangents), positive)
    return tangents


@custom_op("rangeholder::qr_factors_vjp", mutates_args=())
def factors_vjp(
    v: Tensor,
    t: Tensor,
    r: Tensor,
    qbar: Tensor,
    rbar: Tensor,
    start: int,
    end: int,
    positive: bool,
) -> Tensor:
    state = _Borrowed(v, t, r)
    abar = _empty(v, *v.shape)
    state.qr.vjp(state.place, *_raw(qbar, rbar), start, end, *_raw(abar), positive)
    return abar


@custom_op("rangeholder::qr_from_factors_jvp", mutates_args=())
def from_factors_jvp(q: Tensor, r: Tensor, dq: Tensor, dr: Tensor) -> Tensor:
    qr_type, place = _compiled(q)
    da = _empty(q, q.shape[0], r.shape[1])
    qr_type.from_factors_jvp(place, *_raw(q, r, dq, dr, da))
    return da


@custom_op("rangeholder::qr_from_factors_vjp", mutates_args=())
def from_factors_vjp(q: Tensor, r: Tensor, abar: Tensor) -> Pair:
    qr_type, place = _compiled(q)
    gradients = _empty(q, *q.shape), _empty(r, *r.shape)
    qr_type.from_factors_vjp(place, *_raw(q, r, abar, *gradients))
    return gradients


# These give the shapes while PyTorch traces a program.
factor.register_fake(lambda a: _empty_state(a, *a.shape))
from_factors.register_fake(lambda q, r: _empty_state(q, q.shape[0], r.shape[1]))
append.register_fake(lambda v, t, r, b: _empty_state(v, v.shape[0], v.shape[1] + b.shape[1]))
factors.register_fake(lambda v, t, r, start, end, positive: _empty_factors(v, r, start, end))
factors_jvp.register_fake(
    lambda v, t, r, da, start, end, positive: _empty_factors(v, r, start, end)
)
factors_vjp.register_fake(lambda v, *others: _empty(v, *v.shape))
from_factors_jvp.register_fake(lambda q, r, dq, dr: _empty(q, q.shape[0], r.shape[1]))
from_factors_vjp.register_fake(lambda q, r, abar: (_empty(q, *q.shape), _empty(r, *r.shape)))
