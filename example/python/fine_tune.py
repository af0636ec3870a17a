"""Fine-tunes distilgpt2 with AdamW and with LowRankAdam, and resumes a run from its state.

    python example/python/fine_tune.py [STEPS]

It needs PyTorch and Transformers, and downloads the model from Hugging Face. The text is Python's
own language reference, which comes with the interpreter.
"""

import argparse
import io
import statistics
import sys
import time
from collections.abc import Callable
from pydoc_data.topics import topics
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from rangeholder.torch import LowRankAdam

MODEL = "distilbert/distilgpt2"
BATCH, LENGTH = 2, 64  # Small enough for a laptop's processor.
HELD_OUT = 32
RESUMED_STEPS = 20


def sequences() -> torch.Tensor:
    text = "\n\n".join(dict.fromkeys(" ".join(topics[key].split()) for key in sorted(topics)))
    tokens = torch.tensor(AutoTokenizer.from_pretrained(MODEL)(text, verbose=False).input_ids)
    rows = tokens[: len(tokens) // LENGTH * LENGTH].view(-1, LENGTH)
    return rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))]


def adamw(parameters: Any) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, lr=1e-4)


def low_rank_adam(parameters: Any) -> torch.optim.Optimizer:
    return LowRankAdam(parameters, lr=3e-4, tol=0.3, refresh_interval=50)


class Run:
    def __init__(self, make_optimizer: Callable[[Any], torch.optim.Optimizer], steps: int) -> None:
        # Dropout stays off, so a run's state is only that of these three.
        self.model = AutoModelForCausalLM.from_pretrained(MODEL).eval()
        self.model.transformer.wte.requires_grad_(False)  # The embeddings are not tuned.
        self.model.transformer.wpe.requires_grad_(False)
        self.optimizer = make_optimizer([p for p in self.model.parameters() if p.requires_grad])
        self.scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(self.optimizer, steps)
        self.step_seconds: list[float] = []
        self.peak_bytes = 0

    def train(self, batches: tuple[torch.Tensor, ...]) -> list[float]:
        losses = []
        for batch in batches:
            self.optimizer.zero_grad()
            loss = self.model(batch, labels=batch).loss
            loss.backward()
            start = time.perf_counter()
            self.optimizer.step()
            self.step_seconds.append(time.perf_counter() - start)
            self.scheduler.step()
            self.peak_bytes = max(self.peak_bytes, self.state_bytes())
            losses.append(loss.item())
        return losses

    def state_bytes(self) -> int:
        if isinstance(self.optimizer, LowRankAdam):
            return self.optimizer.state_bytes()
        return sum(x.nbytes for state in self.optimizer.state.values() for x in state.values())

    def loss_on(self, rows: torch.Tensor) -> float:
        with torch.no_grad():
            return statistics.fmean(self.model(x, labels=x).loss.item() for x in rows.split(8))

    def parts(self) -> tuple[Any, ...]:
        return self.model, self.optimizer, self.scheduler


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tunes distilgpt2 with two optimizers.")
    parser.add_argument("steps", type=int, nargs="?", default=300)
    steps = parser.parse_args().steps
    rows = sequences()
    held_out, batches = rows[:HELD_OUT], rows[HELD_OUT:].split(BATCH)[:steps]
    early, late = batches[:-RESUMED_STEPS], batches[-RESUMED_STEPS:]
    print(f"before: held-out loss {Run(adamw, steps).loss_on(held_out):.3f}", flush=True)

    for make_optimizer in (adamw, low_rank_adam):
        run = Run(make_optimizer, steps)
        run.train(early)
        checkpoint = io.BytesIO()
        torch.save([part.state_dict() for part in run.parts()], checkpoint)
        losses = run.train(late)
        print(
            f"{type(run.optimizer).__name__}: held-out loss {run.loss_on(held_out):.3f}, "
            f"optimizer's peak memory {run.peak_bytes / 1e6:.1f} MB, "
            f"mean step {1e3 * statistics.mean(run.step_seconds):.0f} ms",
            flush=True,
        )

    resumed = Run(low_rank_adam, steps)
    checkpoint.seek(0)
    for part, state in zip(resumed.parts(), torch.load(checkpoint), strict=True):
        part.load_state_dict(state)
    if resumed.train(late) != losses:
        sys.exit("The resumed run has other losses.")
    print(f"The run that was resumed for the last {len(late)} steps has the same losses.")


if __name__ == "__main__":
    main()
