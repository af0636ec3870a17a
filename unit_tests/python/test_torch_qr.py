import numpy as np
import pytest
import torch
from torch.autograd import gradcheck

from rangeholder.torch import from_factors, qr

TYPES = [torch.float64, torch.complex128]
OPS = torch.ops.rangeholder


def random(*shape, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(100 * seed + sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def grown(a, b, c, gauge="positive_diagonal"):
    state = qr(a).append_columns(b).append_columns(c)
    return state.q_columns(1, 3, gauge), state.r(gauge)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
@pytest.mark.parametrize("rows", [200, 500])
def test_appends_across_blocks_give_the_factors_and_leave_old_states_alone(rows, dtype):
    a = random(rows, 300, dtype=dtype).detach()
    states = [qr(a[:, :0])]
    for block in a.split([1, 100, 27, 0, 5, 167], dim=1):
        states.append(states[-1].append_columns(block))
    for state in states:
        q, r = state
        tol = 1e3 * torch.finfo(dtype).eps
        assert torch.allclose(q @ r, a[:, : state.shape[1]], atol=tol) and not r.tril(-1).any()
        assert torch.allclose(q.mH @ q, torch.eye(q.shape[1], dtype=dtype), atol=tol)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("gauge", ["raw", "positive_diagonal"])
@pytest.mark.parametrize("rows", [7, 5, 3], ids=["tall", "square", "wide"])
def test_gradcheck_through_several_appends(rows, gauge, dtype):
    blocks = [random(rows, cols, dtype=dtype, seed=i) for i, cols in enumerate((2, 1, 2))]
    assert gradcheck(lambda *x: grown(*x, gauge), blocks, check_forward_ad=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("rows", "cols"), [(6, 3), (3, 5)])
def test_gradcheck_from_factors(rows, cols, dtype):
    def factors(q, r, b):
        return from_factors(q, r.triu()).append_columns(b).factors(gauge="positive_diagonal")

    inputs = [random(*shape, dtype=dtype) for shape in ((rows, 3), (3, cols), (rows, 2))]
    assert gradcheck(factors, inputs, check_forward_ad=True)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(("rows", "cols"), [(6, 4), (3, 5)])
def test_opcheck(rows, cols, dtype):
    a, k = random(rows, cols, dtype=dtype), min(rows, cols)
    v, t, r = OPS.qr(a.detach())
    q, upper = (x.detach() for x in qr(a))
    live = (v.clone().requires_grad_(), t, r)
    for operator, arguments in [
        (OPS.qr, (a,)),
        (OPS.qr_from_factors, (q.clone().requires_grad_(), upper.clone().requires_grad_())),
        (OPS.qr_append, (*live, random(rows, 2, dtype=dtype))),
        (OPS.qr_factors, (*live, 1, k, True)),
        (OPS.qr_factors_jvp, (v, t, r, a.detach(), 0, 2, False)),
        (OPS.qr_factors_vjp, (v, t, r, q, upper, 0, k, True)),
        (OPS.qr_from_factors_jvp, (q, upper, q, upper)),
        (OPS.qr_from_factors_vjp, (q, upper, a.detach())),
    ]:
        torch.library.opcheck(operator.default, arguments)


def loss(a, b, c):
    q, r = grown(a, b, c)
    again = from_factors(q, r[:2, :2]).r()
    return (q[:2].sum() + (r * r).sum() + again.sum()).real


@pytest.mark.parametrize(("dtype", "dynamic"), [(torch.float64, True), (torch.complex128, False)])
@pytest.mark.filterwarnings("ignore:Torchinductor does not support code generation for complex")
def test_compiled_code_gives_the_eager_result(dtype, dynamic):
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, dynamic=dynamic)
    for rows in (9, 4) if dynamic else (9,):
        blocks = [random(rows, cols, dtype=dtype, seed=i) for i, cols in enumerate((2, 1, 3))]
        values = [function(*blocks) for function in (loss, compiled)]
        torch.testing.assert_close(*values)
        torch.testing.assert_close(*(torch.autograd.grad(value, blocks) for value in values))


def test_forward_mode_works_in_torch_func_and_when_compiled():
    blocks = tuple(random(7, cols, seed=i).detach() for i, cols in enumerate((2, 1, 3)))
    tangents = tuple(torch.ones_like(block) for block in blocks)

    def derivative(*x):
        return torch.func.jvp(loss, x, tangents)[1]

    expected = sum(g.sum() for g in torch.func.grad(loss, argnums=(0, 1, 2))(*blocks))
    torch.testing.assert_close(derivative(*blocks), expected)
    compiled = torch.compile(derivative, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(*blocks), expected)


def test_what_has_no_derivative_raises():
    a = torch.ones(4, 2, dtype=torch.float64, requires_grad=True)
    with pytest.raises(np.linalg.LinAlgError):
        qr(a).r().sum().backward()
    a = random(4, 2)
    (gradient,) = torch.autograd.grad(qr(a).r().sum(), a, create_graph=True)
    with pytest.raises(NotImplementedError, match="only first"):
        gradient.sum().backward()
    with pytest.raises(TypeError, match="float64"):
        qr(a).append_columns(torch.ones(4))
