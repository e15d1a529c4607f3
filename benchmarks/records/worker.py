"""One side of a measurement: `python -m benchmarks.records.worker NAME SIDE THREADS`.

A peer's side runs in the peers' environment, which has neither rlrun nor PyTorch.
"""

from __future__ import annotations

import copy
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.records.workloads import RECORDS, SWEEP, SWEEP_SEEDS, Record
from benchmarks.worker import SEED, Turns, time_arithmetic, time_rlrun
from benchmarks.workloads import Workload


def time_rltools(name: str, record: Record) -> dict[str, float]:
    import gymnasium
    import rltools

    def gymnasiums() -> Any:
        return gymnasium.wrappers.RescaleAction(gymnasium.make(work.env_id), -1, 1)  # type: ignore[arg-type]

    work, started = record.work, perf_counter()
    own = {"path": str(Path(__file__).parent), "action_dim": 1, "observation_dim": 3}
    length = {"TOTAL_STEP_LIMIT" if work.algo == "ppo" else "STEP_LIMIT": work.steps}
    with redirect_stdout(sys.stderr):
        module = getattr(rltools, work.algo.upper())(
            gymnasiums if record.is_on_gymnasium else own,
            enable_evaluation=False,
            interface_name=name.replace("-", "_"),
            force_recompile=True,
            EPISODE_STEP_LIMIT=200,
            **length,
            **work.peer_arguments,
        )
    compile_s, state, turns = perf_counter() - started, module.State(SEED), Turns(work)
    each = work.num_envs * work.peer_arguments.get("ON_POLICY_RUNNER_STEPS_PER_ENV", 1)
    for step in range(each, work.steps + 1, each):
        state.step()
        turns(step)
    return {"rate": turns.rate, "compile_s": compile_s}


def _rejax(work: Workload, steps: int) -> Any:
    import rejax

    algo = getattr(rejax, work.algo.upper()).create(
        env=work.env_id,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        **copy.deepcopy(work.peer_arguments),
    )
    return algo.replace(eval_callback=lambda *_: ())


def time_rejax(work: Workload) -> dict[str, float]:
    """Each turn is one compiled call, which carries on from the last."""
    import jax

    algo, turns, started = _rejax(work, work.untimed), Turns(work), perf_counter()
    state = algo.init_state(jax.random.PRNGKey(SEED))
    train = jax.jit(lambda state: algo.train(train_state=state)[0]).lower(state).compile()
    compile_s = perf_counter() - started
    for step in range(work.untimed, work.steps + 1, work.untimed):
        state = jax.block_until_ready(train(state))
        turns(step)
    return {"rate": turns.rate, "compile_s": compile_s}


def time_rejax_seeds() -> dict[str, float]:
    """All the seeds as one vectorised call."""
    import jax

    keys, started = jax.random.split(jax.random.PRNGKey(SEED), SWEEP_SEEDS), perf_counter()
    train = jax.jit(jax.vmap(_rejax(SWEEP.work, SWEEP.work.steps).train)).lower(keys).compile()
    compiled = perf_counter()
    jax.block_until_ready(train(keys))
    return {"rate": SWEEP_SEEDS * SWEEP.work.steps / (perf_counter() - compiled), "compile_s": compiled - started}


def main(name: str, side: str, threads: int) -> dict[str, float]:
    if side == "rlrun":
        return time_rlrun(RECORDS[name].work, True, threads, ["env.spread=true"] * RECORDS[name].is_on_gymnasium)
    if side == "arithmetic":
        return time_arithmetic(RECORDS[name].work, threads)
    os.environ["MKL_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    if hasattr(os, "sched_setaffinity"):  # JAX uses the cores that it has
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    if name not in RECORDS:
        return time_rejax_seeds()
    return time_rltools(name, RECORDS[name]) if side == "rltools" else time_rejax(RECORDS[name].work)


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
