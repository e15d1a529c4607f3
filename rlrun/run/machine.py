"""What `auto` means for device, threads, compile and precision.

Each follows from the config and the machine alone, never from what is cached, so the same command gives the same
weights.
"""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from rlrun.capture.graph import CannotCompile
from rlrun.capture.runtime import Runtime
from rlrun.core.errors import InputError
from rlrun.core.limits import cores
from rlrun.core.notices import notice
from rlrun.networks.network import Network
from rlrun.run.global_rngs import private_rngs
from rlrun.run.plan import Plan
from rlrun.run.repay import repays_compiling
from rlrun.settings.run import Config

# Multiplications in one forward pass over a batch. Below these, handing work over costs more than it saves.
WORK_PER_THREAD = 4e6
WORK_FOR_GPU = 1e7
MOST_THREADS = 8


@dataclass(frozen=True)
class Machine:
    device: str
    threads: int
    compile: bool
    precision: str

    def processes(self, config: Config) -> int:
        """How many step the environment's copies, this one included."""
        return self.threads if config.env.spread else 1


def choose(plan: Plan, earlier: Mapping[str, Any]) -> tuple[Machine, Runtime]:
    """`earlier` holds what `auto` chose when a resumed run began."""
    config = plan.config
    with private_rngs():
        network = Network(config.network.build, plan.spec.observations, 1)
    work = sum(parameter.numel() for parameter in network.parameters()) * config.algo.get("batch_size", 1)
    device = _device("cpu" if config.workers else config.device, earlier.get("device"), work)
    if device != "cpu":
        torch.cuda.set_device(torch.device(device).index or (int(os.environ["LOCAL_RANK"]) if plan.group else 0))
        torch.cuda.init()
    at_hand = cores() if plan.watcher is None else plan.watcher.cores
    at_hand = max(1, at_hand // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if plan.group else at_hand - config.actors)
    wanted = max(int(work / WORK_PER_THREAD) * (device == "cpu"), config.env.num_envs if config.env.spread else 1)
    useful = min(at_hand, MOST_THREADS, wanted)
    threads = earlier.get("threads", useful) if config.threads == "auto" else config.threads
    runtime = Runtime(device, _precision(config.precision, device))
    copies = config.env.num_envs
    helpers = copies if config.env.subprocess else min(threads, copies) - 1 if config.env.spread else 0
    runtime.acts_on_one_thread = helpers > 0 and threads + helpers > at_hand
    if earlier.get("compile", repays_compiling([config])) if config.compile == "auto" else config.compile:
        try:
            _try_tracing(network, plan)
            if device != "cpu" and plan.group and not config.has_actors:
                raise CannotCompile("a CUDA graph cannot hold the exchange of gradients between ranks")
            runtime.start_compiling(threads, insist=config.compile is True)
        except CannotCompile as error:
            if config.compile is True:
                raise InputError(f"compile=true, but {error}.\nUse compile=auto or compile=false.") from None
            notice(f"running eagerly, which is slower: {error}.")
    return Machine(device, threads, runtime.compiles, runtime.precision), runtime


@contextmanager
def one_thread() -> Iterator[None]:
    """For single observations. On a busy machine, threads that wait for each other make those many times slower."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def cpu_name() -> str:
    """Enough to tell whether rounding may differ."""
    name = platform.processor() or platform.machine()
    with suppress(OSError):
        name = next(iter(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())), name)
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"


def has_bf16(device: str) -> bool:
    """In hardware. PyTorch emulates it anywhere, far more slowly."""
    if device != "cpu":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def _device(asked: str, earlier: str | None, work: float) -> str:
    if asked == "auto":
        wanted = earlier or ("cuda" if work >= WORK_FOR_GPU else "cpu")
        return wanted if _exists(wanted) else "cpu"
    if not _exists(asked):
        count = torch.cuda.device_count()
        found = f"only {count} GPU{'s' * (count > 1)}" if count else "no GPU"
        raise InputError(f"device={asked}, but PyTorch {torch.__version__} finds {found}. Use device=cpu or auto.")
    return asked


def _exists(device: str) -> bool:
    if device == "cpu":
        return True
    return torch.cuda.is_available() and (torch.device(device).index or 0) < torch.cuda.device_count()


def _precision(asked: str, device: str) -> str:
    if asked == "bf16" and not has_bf16(device):
        needs = "AVX-512 BF16 or AMX" if device == "cpu" else "compute capability 8"
        raise InputError(f"precision=bf16 needs {needs}, which this {device} lacks. Use precision=fp32 or auto.")
    return "fp32" if asked == "auto" else asked  # no preset's score has been shown to hold in bf16


def _try_tracing(network: Network, plan: Plan) -> None:
    """Find out now, on a network made for the purpose, what would otherwise show at the first update."""
    if str(plan.config.network.target).startswith("rlrun."):
        return

    from rlrun.capture.trace import trace

    observations = plan.spec.observations
    obs = torch.zeros(2, *observations.shape, dtype=getattr(torch, observations.dtype.name))
    try:
        with private_rngs():
            trace(network, (obs,), {})
    except CannotCompile as error:
        raise CannotCompile(f"network={plan.config.network.name} cannot be traced: {error}") from None
