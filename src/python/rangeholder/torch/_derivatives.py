"""The derivatives of the QR's operators.

They differentiate the matrix that a state stands for, and not the reflectors that store it. So the
tangent or gradient of a state's V is that of the m x n matrix, and its T and R have none. That
means nothing outside these rules, which is why a state's tensors are private.

An operator can be given only a reverse rule, so each is wrapped in a Function that has both.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rangeholder.torch import _operators as ops


class _Rule(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        if len(output) == len(("V", "T", "R")):
            ctx.mark_non_differentiable(*output[1:])


class _Once(_Rule):
    """Runs a derivative's operator, and refuses a second derivative rather than give a zero."""

    @staticmethod
    def forward(operator: Any, *arguments: Any) -> Any:
        return operator(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError("rangeholder's QR has only first derivatives")

    jvp = backward


class _Factor(_Rule):
    @staticmethod
    def forward(a: Tensor) -> Any:
        return ops.factor(a)

    @staticmethod
    def backward(ctx: Any, abar: Tensor, *_unused: Any) -> Any:
        return abar

    @staticmethod
    def jvp(ctx: Any, da: Tensor) -> Any:
        return da.clone(), None, None


class _Append(_Rule):
    @staticmethod
    def forward(v: Tensor, t: Tensor, r: Tensor, block: Tensor) -> Any:
        return ops.append(v, t, r, block)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _Rule.setup_context(ctx, inputs, output)
        ctx.cols = inputs[0].shape[1]

    @staticmethod
    def backward(ctx: Any, abar: Tensor, *_unused: Any) -> Any:
        return abar[:, : ctx.cols], None, None, abar[:, ctx.cols :]

    @staticmethod
    def jvp(ctx: Any, da: Tensor, _dt: Any, _dr: Any, dblock: Tensor) -> Any:
        return torch.cat((da, dblock), dim=1), None, None


class _FromFactors(_Rule):
    @staticmethod
    def forward(q: Tensor, r: Tensor) -> Any:
        return ops.from_factors(q, r)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _Rule.setup_context(ctx, inputs, output)
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, abar: Tensor, *_unused: Any) -> Any:
        return _Once.apply(ops.from_factors_vjp, *ctx.saved_tensors, abar)

    @staticmethod
    def jvp(ctx: Any, dq: Tensor, dr: Tensor) -> Any:
        return _Once.apply(ops.from_factors_jvp, *ctx.saved_tensors, dq, dr), None, None


class _Factors(_Rule):
    @staticmethod
    def forward(v: Tensor, t: Tensor, r: Tensor, start: int, end: int, positive: bool) -> Any:
        return ops.factors(v, t, r, start, end, positive)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs[:3])
        ctx.save_for_forward(*inputs[:3])
        ctx.choice = inputs[3:]

    @staticmethod
    def backward(ctx: Any, qbar: Tensor, rbar: Tensor) -> Any:
        abar = _Once.apply(ops.factors_vjp, *ctx.saved_tensors, qbar, rbar, *ctx.choice)
        return abar, None, None, None, None, None

    @staticmethod
    def jvp(ctx: Any, da: Tensor, *_unused: Any) -> Any:
        return _Once.apply(ops.factors_jvp, *ctx.saved_tensors, da, *ctx.choice)


def _differentiable(operator: Any, rule: Any) -> Callable[..., Any]:
    operator.register_autograd(rule.backward, setup_context=rule.setup_context)

    def call(*arguments: Any) -> Any:
        return rule.apply(*arguments)

    # torch.compile's front end cannot read a forward rule, but its back end can trace one.
    return torch.compiler.allow_in_graph(call)  # type: ignore[no-any-return]


factor = _differentiable(ops.factor, _Factor)
append = _differentiable(ops.append, _Append)
from_factors = _differentiable(ops.from_factors, _FromFactors)
factors = _differentiable(ops.factors, _Factors)
