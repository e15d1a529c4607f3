"""What `auto` means for device, threads, compile and precision.

Each follows from the config and the machine alone, so the same command gives the same weights.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from rlrun.core.errors import InputError
from rlrun.core.notices import notice
from rlrun.networks.network import Network
from rlrun.run.global_rngs import private_rngs
from rlrun.run.plan import Plan

# Multiplications in one forward pass over a batch. Below these, handing work over costs more than it saves.
WORK_PER_THREAD = 4e6
WORK_FOR_GPU = 1e7


@dataclass(frozen=True)
class Machine:
    device: str
    threads: int
    compile: bool
    precision: str


def choose(plan: Plan, earlier: Mapping[str, Any]) -> Machine:
    """`earlier` holds what `auto` chose when a resumed run began."""
    config, work = plan.config, _work(plan)
    device = _device(config.device, earlier.get("device"), work)
    threads = config.threads
    if threads == "auto":
        threads = earlier.get("threads") or (
            max(1, min(cores(), 8, int(work / WORK_PER_THREAD))) if device == "cpu" else 1
        )
    return Machine(device, threads, False, "fp32")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(plan: Plan) -> float:
    with private_rngs():
        network = Network(plan.config.network.build, plan.spec.observations, 1)
    return sum(parameter.numel() for parameter in network.parameters()) * plan.config.algo.get("batch_size", 1)


def _device(asked: str, earlier: str | None, work: float) -> str:
    if asked == "auto":
        if earlier is None:
            return "cuda" if work >= WORK_FOR_GPU and _exists("cuda") else "cpu"
        if _exists(earlier):
            return earlier
        notice(f"the run began on {earlier}, which this machine lacks. It goes on on the CPU, no longer bit-exact.")
        return "cpu"
    if not _exists(asked):
        count = torch.cuda.device_count()
        found = f"only {count} GPU{'s' * (count > 1)}" if count else "no GPU"
        raise InputError(f"device={asked}, but PyTorch {torch.__version__} finds {found}. Use device=cpu or auto.")
    return asked


def _exists(device: str) -> bool:
    return device == "cpu" or (
        torch.cuda.is_available() and (torch.device(device).index or 0) < torch.cuda.device_count()
    )
