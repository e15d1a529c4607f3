"""One measurement, in a process of its own: `python -m benchmarks.worker TASK NAME SIDE THREADS`. Prints JSON."""

from __future__ import annotations

import json
import sys
import tempfile
import time
from typing import Any

from benchmarks.workloads import SOLVES, WORKLOADS, Solve, Workload

SEED = 101


class Window:
    """Times from the end of the first quarter of a run's updates, so that neither side's start-up or compiling counts."""

    def __init__(self, workload: Workload) -> None:
        warm_up = workload.peer_arguments.get("learning_starts", 0)
        self.begin = warm_up + (workload.steps - warm_up) // 4
        self.first: tuple[int, float] | None = None
        self.last = (0, 0.0)

    def __call__(self, step: int, *_: object) -> None:
        if step >= self.begin:
            self.last = (step, time.perf_counter())
            self.first = self.first or self.last

    @property
    def rate(self) -> float:
        assert self.first is not None
        return (self.last[0] - self.first[0]) / (self.last[1] - self.first[1])


def time_rlrun(workload: Workload, compiled: bool, threads: int, *extra: str) -> dict[str, float]:
    import rlrun

    window = Window(workload)
    with tempfile.TemporaryDirectory() as folder:
        fixed = f"preset=none eval.episodes=0 log.console=false device=cpu precision=fp32 seed={SEED}".split()
        own = f"algo={workload.algo} steps={workload.steps} compile={compiled} threads={threads}".split()
        result = rlrun.train([*fixed, *own, *workload.overrides, *extra, f"hydra.run.dir={folder}"], hooks=[window])
    return {"rate": window.rate, "updates": result.updates, "compile_s": result.compile_s}


def peer_model(side: str, task: Workload | Solve, threads: int) -> Any:
    import numpy as np
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.noise import NormalActionNoise

    torch.set_num_threads(threads)
    arguments = dict(task.peer_arguments)
    policy: dict[str, Any] = {"net_arch": arguments.pop("net")}
    if task.algo == "ddpg":
        arguments["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, 0.1))
    library = __import__("sbx" if side == "sbx" else "stable_baselines3")
    envs = make_vec_env(task.env_id, task.copies, seed=SEED)
    return getattr(library, task.algo.upper())(
        "MlpPolicy", envs, policy_kwargs=policy, seed=SEED, device="cpu", **arguments
    )


def time_peer(workload: Workload, side: str, threads: int) -> dict[str, float]:
    from stable_baselines3.common.callbacks import BaseCallback

    window = Window(workload)

    class Marks(BaseCallback):  # type: ignore[misc]
        def _on_rollout_start(self) -> None:
            window(self.model.num_timesteps)

        def _on_step(self) -> bool:
            return True

    model = peer_model(side, workload, threads).learn(workload.steps, Marks())
    minibatches = model.n_steps * workload.copies // model.batch_size if workload.algo == "ppo" else 1
    return {"rate": window.rate, "updates": model._n_updates * minibatches}  # PPO counts epochs


def solve_with_peer(solve: Solve, side: str, threads: int) -> dict[str, float]:
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    model = peer_model(side, solve, threads).learn(solve.steps)
    started = time.perf_counter()
    score, _ = evaluate_policy(model, make_vec_env(solve.env_id, 20, seed=1000), 100)
    return {"score": float(score), "scoring_s": time.perf_counter() - started}


def time_limits(workload: Workload, threads: int) -> dict[str, float]:
    """Seconds for one step of the environment as rlrun makes it, and for its arithmetic at the best rate on offer."""
    import numpy as np
    import torch

    from rlrun.capture.cpu.program import CpuBackend
    from rlrun.envs.maker import EnvMaker
    from rlrun.settings.run import EnvSettings

    env = EnvMaker(EnvSettings("gym", workload.env_id, {}, 1, None, (), False, False))()
    env.reset(seed=SEED)
    actions = [env.action_space.sample() for _ in range(20_000)]
    actions = [action.item() if np.ndim(action) == 0 else action for action in actions]
    started = time.perf_counter()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    env_s = (time.perf_counter() - started) / len(actions)

    torch.set_num_threads(threads)
    square, seconds = torch.randn(384, 384), []
    program = CpuBackend(threads)(torch.mm, (square, square))
    for multiply in (lambda: square @ square, program.bind([square, square], None)):
        started = time.perf_counter()
        for _ in range(200):
            multiply()
        seconds.append((time.perf_counter() - started) / 200)
    return {"env_s": env_s, "arithmetic_s": workload.flops_per_step * min(seconds) / (2 * 384**3)}


def main(task: str, name: str, side: str, threads: int) -> dict[str, float]:
    if task == "solve":
        return solve_with_peer(SOLVES[name], side, threads)
    if task == "limits":
        return time_limits(WORKLOADS[name], threads)
    if side in ("compiled", "eager"):
        return time_rlrun(WORKLOADS[name], side == "compiled", threads)
    return time_peer(WORKLOADS[name], side, threads)


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], sys.argv[3], int(sys.argv[4]))))
