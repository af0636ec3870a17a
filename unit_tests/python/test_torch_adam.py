import copy
import io
from pathlib import Path

import pytest
import torch

from rangeholder.torch import LowRankAdam

SAVED = Path(__file__).parent / "saved"


def new_run(dtype=torch.float32):
    torch.manual_seed(0)
    layers = (torch.nn.Linear(24, 16), torch.nn.Tanh(), torch.nn.Linear(16, 20))
    model = torch.nn.Sequential(*layers).to(dtype)
    groups = [{"params": model[0].parameters(), "rank": 4}, {"params": model[2].parameters()}]
    optimizer = LowRankAdam(groups, lr=0.02, tol=0.2, refresh_interval=7)
    return model, optimizer, torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 60)


def train(model, optimizer, scheduler, steps):
    x = torch.sin(torch.outer(torch.arange(1.0, 33), torch.arange(1.0, 25)) / 40)
    x = x.to(model[0].weight.dtype)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = (model(x) - x[:, :20]).square().mean()
        loss.backward()
        optimizer.step()
        scheduler.step()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_it_learns_and_a_resumed_run_has_the_same_losses(dtype):
    run = new_run(dtype)
    first = train(*run, 10)
    stored = io.BytesIO()
    torch.save([part.state_dict() for part in run], stored)
    twin = copy.deepcopy(run[:2])
    rest = train(*run, 50)
    assert rest[-1] < first[0] / 4 and run[1].ranks()[0] == 4

    stored.seek(0)
    resumed = new_run(dtype)
    for part, state in zip(resumed, torch.load(stored, weights_only=True), strict=True):
        part.load_state_dict(state)
    assert train(*resumed, 50) == rest
    assert train(*twin, torch.optim.lr_scheduler.LambdaLR(twin[1], lambda _: 1), 1) == rest[:1]


def test_a_state_that_was_saved_in_format_1_goes_on():
    saved = torch.load(SAVED / "adam_format_1.pt", weights_only=True)
    run = new_run(torch.float64)
    for part, state in zip(run, saved["states"], strict=True):
        part.load_state_dict(state)
    assert train(*run, 4) == pytest.approx(saved["next_losses"], rel=1e-10)
    saved["states"][1]["state"][0]["format"] = 2
    with pytest.raises(ValueError, match="upgrade"):
        run[1].load_state_dict(saved["states"][1])


def test_a_step_is_adam_in_the_subspace_and_adamw_elsewhere():
    torch.manual_seed(0)
    basis = torch.linalg.qr(torch.randn(12, 3, dtype=torch.float64))[0]
    ours = [torch.ones(shape, dtype=torch.float64) for shape in ((12, 30), (5,), (4, 4))]
    groups = [{"params": ours[:2]}, {"params": ours[2:], "low_rank": False}]
    optimizer = LowRankAdam(groups, lr=0.1, weight_decay=0, tol=1e-6)
    theirs = [torch.zeros(3, 30, dtype=torch.float64), ours[1].clone(), ours[2].clone()]
    peer = torch.optim.AdamW(theirs, lr=0.1, weight_decay=0)
    for _ in range(5):
        for mine, other in zip(ours[1:], theirs[1:], strict=True):
            mine.grad = other.grad = torch.randn_like(mine)
        ours[0].grad = basis @ torch.randn(3, 30, dtype=torch.float64)
        optimizer.step()
        p = optimizer.state_dict()["state"][0]["basis"]
        theirs[0].grad = p.T @ ours[0].grad
        peer.step()
    torch.testing.assert_close(ours, [1 + p @ theirs[0], *theirs[1:]])
    assert optimizer.state_bytes() == 8 * (3 * (12 + 2 * 30) + 2 * (5 + 16)) + 2 * 4


def test_autograd_sees_the_change_of_the_weights():
    w = torch.ones(3, 3, requires_grad=True)
    loss = (w * w).sum()
    w.grad = torch.eye(3)
    LowRankAdam([w]).step()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_wrong_options_gradients_and_states_are_refused():
    w = torch.ones(3, 3, requires_grad=True)
    for options in ({"lr": -1}, {"tol": -1}, {"betas": (1, 0.9)}, {"moments": "lose"}):
        with pytest.raises(ValueError):
            LowRankAdam([w], **options)
    optimizer = LowRankAdam([w])
    w.grad = torch.full((3, 3), torch.nan)
    with pytest.raises(ValueError, match="NaN"):
        optimizer.step()
    assert (w == 1).all() and optimizer.state_dict()["state"] == {0: {}}
    w.grad = torch.zeros(3, 3)
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
    with pytest.raises(ValueError, match="3 x 3"):
        LowRankAdam([torch.ones(2, 2)]).load_state_dict(optimizer.state_dict())
    with pytest.raises(ValueError, match="not that of a LowRankAdam"):
        optimizer.load_state_dict(torch.optim.AdamW([w]).state_dict())
