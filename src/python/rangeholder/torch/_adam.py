"""AdamW with its moments in a subspace of the gradients."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.optimizer import ParamsT

from rangeholder._arrays import dense
from rangeholder._library import core, kernels
from rangeholder._requests import Target, choice, count, limit, target

STATE_FORMAT = 1
_COUNTS = ("steps", "in_basis", "in_moments")
_MATRICES = ("basis", "first_moment", "second_moment")


def _target_of(group: dict[str, Any]) -> Target:
    """A group's rank wins over the tolerance, which it may well have from the defaults."""
    return target(group["tol"] if group["rank"] is None else None, None, group["rank"])


def _settings_of(group: dict[str, Any], seed: int) -> Any:
    return core().AdamSettings(
        float(group["lr"]),
        *map(float, group["betas"]),
        float(group["eps"]),
        float(group["weight_decay"]),
        float(group["scale"]),
        count("refresh_interval", group["refresh_interval"]),
        limit("max_rank", group["max_rank"]),
        choice("side", group["side"], core().BasisSide),
        choice("moments", group["moments"], core().Moments),
        seed,
    )


class _Subspace:
    """The basis and the moments of one matrix. They are float32, unless the weights are float64."""

    def __init__(self, weights: Tensor, saved: dict[str, Any] | None = None) -> None:
        self.shape = tuple(weights.shape)
        self.dtype = torch.float64 if weights.dtype == torch.float64 else torch.float32
        self.device = weights.device
        _data, _shape, name, self.kind = dense(weights.new_empty(1, dtype=self.dtype))
        self.compiled = kernels(name).Adam(Target("rank", 0).compiled())
        if saved is None:
            return
        if saved["format"] != STATE_FORMAT:
            raise ValueError(
                f"the state was saved in format {saved['format']}; upgrade rangeholder to read it"
            )
        if (saved["rows"], saved["cols"]) != self.shape:
            raise ValueError(
                f"the state is of a {saved['rows']} x {saved['cols']} matrix, but the parameter "
                f"has the shape {self.shape}"
            )
        side = core().BasisSide.left if saved["basis_is_left"] else core().BasisSide.right
        matrices = (dense(saved[key].to(self.device, self.dtype)).data for key in _MATRICES)
        counts = (saved[key] for key in _COUNTS)
        self.compiled.restore(self.kind.place, *self.shape, side, *counts, *matrices)

    def step(self, weights: Tensor, gradient: Tensor, wanted: Any, settings: Any) -> None:
        in_place = weights.dtype == self.dtype and (
            weights.is_contiguous() or weights.mT.is_contiguous()
        )
        work = weights if in_place else weights.to(self.dtype).contiguous()
        self.compiled.set_target(wanted)
        self.compiled.step(
            self.kind.place, settings, dense(work).data, dense(gradient.to(self.dtype)).data
        )
        if in_place:
            torch.autograd.graph.increment_version(weights)
        else:
            weights.copy_(work)

    def saved(self) -> dict[str, Any]:
        side, *rest = self.compiled.state(self.kind.place)
        return {
            "format": STATE_FORMAT,
            "rows": self.shape[0],
            "cols": self.shape[1],
            "basis_is_left": side == core().BasisSide.left,
            **dict(zip(_COUNTS, rest[:3], strict=True)),
            **dict(zip(_MATRICES, map(self.kind.wrap, rest[3:]), strict=True)),
        }

    def __reduce__(self) -> Any:
        like = torch.empty((), dtype=self.dtype, device=self.device).expand(self.shape)
        return _Subspace, (like, self.saved())


class LowRankAdam(torch.optim.Optimizer):
    """AdamW whose moments for each matrix lie in a subspace of its gradients, as in GaLore.

    The rank of each subspace is chosen to meet a tolerance. At rank r, the state of an m x n matrix
    takes ``r * (min(m, n) + 2 * max(m, n))`` numbers in place of ``2 * m * n``. Parameters that are
    not real matrices get plain AdamW. Every option can also be set for a parameter group.

    Parameters
    ----------
    params : iterable
        Parameters or groups of them, as for any optimizer.
    lr, betas, eps, weight_decay
        As for ``torch.optim.AdamW``, with the same defaults.
    tol : float
        Each new basis leaves at most this share of the norm of the gradient that it is found from.
    rank : int, optional
        A fixed rank, in place of `tol`.
    max_rank : int, optional
        The largest rank of a basis. It wins over `tol`, and so limits the memory.
    low_rank : bool
        If it is False, the group gets plain AdamW. That suits embeddings, whose gradients change
        their subspace with every batch.
    scale : float
        It multiplies the low-rank update.
    refresh_interval : int
        The steps from one basis to the next. With 0, the first basis is kept.
    side : {"shorter", "left", "right"}
        The side of the gradient on which the basis multiplies it.
    moments : {"carry", "keep", "reset"}
        At a new basis, the moments are carried into it, kept as they are, or reset to zero.
    seed : int
        The seed of the random samples.

    Notes
    -----
    A matrix's gradient with a NaN or an infinity raises ValueError, and leaves that matrix as it
    was, though those before it have taken their step. A run that is resumed
    from `state_dict` has the bits of an unbroken one.

    Examples
    --------
    >>> import torch
    >>> from rangeholder.torch import LowRankAdam
    >>> W = torch.zeros(60, 40, requires_grad=True)
    >>> optimizer = LowRankAdam([W], lr=0.05, weight_decay=0)
    >>> for _ in range(300):
    ...     optimizer.zero_grad()
    ...     (W - 1).square().sum().backward()
    ...     optimizer.step()
    >>> optimizer.ranks(), torch.allclose(W, torch.ones(60, 40), atol=1e-2)
    ([1], True)
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        tol: float = 0.3,
        rank: int | None = None,
        max_rank: int | None = None,
        low_rank: bool = True,
        scale: float = 1.0,
        refresh_interval: int = 200,
        side: Literal["shorter", "left", "right"] = "shorter",
        moments: Literal["carry", "keep", "reset"] = "carry",
        seed: int = 0,
    ) -> None:
        defaults = dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay, tol=tol, rank=rank)
        more = dict(max_rank=max_rank, low_rank=low_rank, scale=scale, side=side, moments=moments)
        super().__init__(
            params, {**defaults, **more, "refresh_interval": refresh_interval, "seed": seed}
        )

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add a group of parameters, after checking its options."""
        group = self.defaults | param_group
        if not all(group[key] >= 0 for key in ("lr", "eps", "weight_decay")):
            raise ValueError("lr, eps and weight_decay must be zero or more")
        if not all(0 <= beta < 1 for beta in group["betas"]):
            raise ValueError(f"betas must be from 0 up to 1, but are {group['betas']}")
        if group.get("maximize") or group.get("amsgrad"):
            raise ValueError("LowRankAdam has neither maximize nor amsgrad")
        _target_of(group)
        _settings_of(group, count("seed", group["seed"]))
        super().add_param_group(param_group)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        for group in self.param_groups:
            wanted, settings = _target_of(group).compiled(), _settings_of(group, group["seed"])
            plain = []
            for weights in group["params"]:
                if weights.grad is None:
                    continue
                if weights.grad.is_sparse:
                    raise TypeError("LowRankAdam does not take sparse gradients")
                state = self.state[weights]
                is_matrix = weights.dim() == 2 and not weights.is_complex() and weights.numel() > 0
                if "subspace" in state or (not state and group["low_rank"] and is_matrix):
                    subspace = state.get("subspace") or _Subspace(weights)
                    subspace.step(weights, weights.grad, wanted, settings)
                    state["subspace"] = subspace
                else:
                    plain.append(weights)
            self._plain_step(plain, group)
        return loss

    def _plain_step(self, parameters: list[Any], group: dict[str, Any]) -> None:
        states = [self.state[weights] for weights in parameters]
        for weights, state in zip(parameters, states, strict=True):
            if not state:
                state["step"] = torch.tensor(0.0, dtype=torch.float32, device="cpu")
                state["exp_avg"] = torch.zeros_like(weights)
                state["exp_avg_sq"] = torch.zeros_like(weights)
        adamw(
            parameters,
            [weights.grad for weights in parameters],
            [state["exp_avg"] for state in states],
            [state["exp_avg_sq"] for state in states],
            [],
            [state["step"] for state in states],
            has_complex=any(weights.is_complex() for weights in parameters),
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            maximize=False,
        )

    def _parameters(self) -> list[Tensor]:
        return [weights for group in self.param_groups for weights in group["params"]]

    def ranks(self) -> list[int]:
        """Return the rank of each matrix that has a subspace, in the order of the groups."""
        states = (self.state.get(weights, {}) for weights in self._parameters())
        return [state["subspace"].compiled.rank for state in states if "subspace" in state]

    def state_bytes(self) -> int:
        """Return the memory that the bases and all of the moments take."""
        values = (value for state in self.state.values() for value in state.values())
        return sum(v.compiled.state_bytes if isinstance(v, _Subspace) else v.nbytes for v in values)

    def state_dict(self) -> dict[str, Any]:
        """Return the state as tensors and numbers, which ``torch.save`` can store."""
        whole = super().state_dict()
        whole["state"] = {
            key: state["subspace"].saved() if "subspace" in state else state
            for key, state in whole["state"].items()
        }
        return whole

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take a state from `state_dict`. If that raises, nothing has changed."""
        keys = [key for group in state_dict["param_groups"] for key in group["params"]]
        if len(keys) != len(self._parameters()):
            raise ValueError("the state has another number of parameters than this optimizer")
        if not all(group.keys() >= {"tol", "low_rank"} for group in state_dict["param_groups"]):
            raise ValueError("the state is not that of a LowRankAdam")
        # The base class would round the moments of half-precision weights to half precision.
        plain = dict(state_dict["state"])
        subspaces = {
            weights: _Subspace(weights, plain.pop(key))
            for key, weights in zip(keys, self._parameters(), strict=True)
            if "format" in plain.get(key, {})
        }
        super().load_state_dict({**state_dict, "state": plain})
        for weights, subspace in subspaces.items():
            self.state[weights] = {"subspace": subspace}
