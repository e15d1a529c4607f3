"""The comparisons that need only returns."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import cases
from benchmarks.families.runs import Row, Runs
from rlrun.config.composer import Composer
from rlrun.envs.builtin.bandits import Bandits


def bonuses(runs: Runs) -> Iterator[Row]:
    for algo in ("ppo", "dqn"):
        yield runs.scored(f"{algo} on deep_sea, with no bonus", f"{algo}/deep_sea")
        names = [name for name in cases() if name.startswith(f"{algo}/deep_sea/")]
        yield from (runs.scored(f"with {name.rpartition('/')[2]}", name) for name in names)
    yield runs.scored("ppo on mountain_car, with rnd", "ppo/mountain_car/rnd")


def es(runs: Runs) -> Iterator[Row]:
    yield runs.scored("return on cartpole", "es/cartpole")


def maddpg(runs: Runs) -> Iterator[Row]:
    random = runs.of("random/simple_spread", "algo=random", "env=simple_spread", "steps=1")
    yield Row("return of random play", [run.score for run in random])
    yield Row("of independent DDPG learners", [run.score for run in runs.of("maddpg/simple_spread/independent")])
    yield runs.scored("of MADDPG", "maddpg/simple_spread")


def mbpo(runs: Runs) -> Iterator[Row]:
    def steps_to_solve(name: str, *overrides: str) -> list[int]:
        watching = "env=pendulum", "steps=10_000", "eval.every=200", "eval.episodes=50", "stop_at_return=-200"
        return [run.steps for run in runs.of(f"{name}/to_solve", *overrides, *watching, episodes=1)]

    own = Composer().job(["algo=mbpo", "env=pendulum"]).config
    keys = "learning_starts", "gradient_steps", "tau", "gamma", "target_entropy"
    alike = [f"algo.{key}={own.algo.get(key)}" for key in keys]
    alike.append(f"optimizer.lr={own.optimizer.get('lr')}")
    yield runs.scored(f"return after {own.steps:,} steps", "mbpo/pendulum")
    yield Row("steps to −200, by SAC's preset", usual := steps_to_solve("sac/pendulum", "algo=sac"))
    yield Row("by SAC with MBPO's settings, and so as many updates", steps_to_solve("sac/pendulum", "algo=sac", *alike))
    yield Row("by MBPO", steps_to_solve("mbpo/pendulum", "algo=mbpo"), most=min(3000, np.median(usual) - 1))


def rl2(runs: Runs) -> Iterator[Row]:
    env, learned = Bandits(), np.array([run.score for run in runs.of("rl2/bandits")])
    random, thompson = env.pulls / 2, by_posterior(env.arms, env.pulls, samples=True)
    yield Row("return of random play", [random])
    yield Row("of Thompson sampling, on 100,000 bandits", [thompson])
    yield Row("of the greedy choice by the posterior mean", [by_posterior(env.arms, env.pulls, samples=False)])
    yield Row("of RL², on 1,000", learned.tolist())
    yield Row("its gain over random play, in % of Thompson's", list(100 * (learned - random) / (thompson - random)), 80)


def by_posterior(arms: int, pulls: int, samples: bool, bandits: int = 100_000) -> float:
    """Each pull takes the arm that is best by a draw from its Beta posterior (Thompson 1933), or by its mean."""
    rng, each = np.random.default_rng(0), np.arange(bandits)
    chances, counts = rng.random((bandits, arms)), np.ones((2, bandits, arms))
    for _ in range(pulls):
        arm = (rng.beta(counts[1], counts[0]) if samples else counts[1] / counts.sum(0)).argmax(1)
        counts[(rng.random(bandits) < chances[each, arm]).astype(int), each, arm] += 1
    return float((counts[1] - 1).sum(1).mean())
