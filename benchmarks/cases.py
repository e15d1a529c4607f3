"""What is scored, and what each must reach."""

from __future__ import annotations

from dataclasses import dataclass, replace

from benchmarks.seller import best_constant_price
from rlrun.config import catalog

SEEDS = (101, 102, 103)  # presets are tuned on seeds below 100
_RETURNS = {"cartpole": 475, "acrobot": -100, "mountain_car": -120, "mountain_car_continuous": 90, "pendulum": -180}
_RETURNS["access_control"] = 2600  # in 1,000 steps; the best policy's average is 2.748 a step, and accepting all 2.181
_RETURNS |= {"lunar_lander": 200, "hopper": 2000, "half_cheetah": 4000, "pong": 18, "breakout": 30}
_RETURNS |= {"cartpole_no_velocity": 475, "bit_flip": -8}  # the shortest way averages −6.5, and failing is −15
_EPISODES = {"hopper": 20, "half_cheetah": 20, "pong": 10, "breakout": 10}
_RMS_ERRORS = {"random_walk": 0.05, "six_state": 0.05, "ring": 0.001}
_MODEST = ("actor_critic", "off_policy_reinforce", "off_policy_actor_critic")
_VARIANTS = {"dueling_dqn/cartpole": "buffer=prioritized", "ddpg/pendulum": "buffer=prioritized"}
_BASELINES = {"ppo/cartpole_no_velocity": "network=mlp", "dqn/bit_flip": "buffer=uniform"}
# Only their first steps are run, in which they must rise clearly above random play's −20.7.
_BEGINNINGS = {"rainbow/pong": 120_000, "pqn/pong": 250_000, "recipe/dqn_atari": 100_000}


@dataclass(frozen=True)
class Case:
    name: str
    overrides: tuple[str, ...]
    goal: float
    is_error: bool = False  # scored by the RMS error of its values, rather than by its return
    episodes: int = 100
    seeds: tuple[int, ...] = SEEDS
    must_fail: bool = False  # a baseline, which shows that the task needs what it lacks

    def is_reached_by(self, score: float) -> bool:
        return (score <= self.goal if self.is_error else score >= self.goal) != self.must_fail


def cases() -> dict[str, Case]:
    """Every preset as ALGO/ENV, a few as ALGO/ENV/OPTION too, and every recipe as recipe/NAME."""
    found = []
    for preset in catalog.preset_names():
        found.append(case := _of_preset(preset))
        if option := (_VARIANTS | _BASELINES).get(preset):
            name, overrides = f"{preset}/{option.partition('=')[2]}", (*case.overrides, option)
            found.append(replace(case, name=name, overrides=overrides, must_fail=preset in _BASELINES))
    found.append(Case("ppo/recall/lstm", ("algo=ppo", "env=recall", "network=lstm", "steps=60_000"), 0.99))
    found += map(_of_recipe, catalog.recipes())
    return {case.name: _shortened(case) for case in found}


def _of_preset(name: str) -> Case:
    algo, env = name.split("/")
    overrides = f"algo={algo}", f"env={env}"
    if env in _RMS_ERRORS:
        return Case(name, overrides, _RMS_ERRORS[env], is_error=True)
    if env == "seller":  # its returns vary widely
        return Case(name, overrides, round(best_constant_price()[1], 1), episodes=2000)
    if env == "cartpole" and algo in _MODEST:
        return Case(name, overrides, 195)
    goal = -200 if env == "pendulum" and not catalog.settings_class(algo).replays else _RETURNS[env]
    seeds = SEEDS[:1] if env in ("pong", "breakout") else SEEDS  # each takes a quarter of an hour or more
    return Case(name, overrides, goal, episodes=_EPISODES.get(env, 100), seeds=seeds)


def _of_recipe(recipe: str) -> Case:
    case = Case(f"recipe/{recipe}", (f"recipe={recipe}",), -200 if recipe.startswith("ddpg") else 195)
    return replace(case, goal=18, episodes=10) if recipe in ("pong_pixels", "dqn_atari") else case


def _shortened(case: Case) -> Case:
    if case.name not in _BEGINNINGS:
        return case
    return replace(case, overrides=(*case.overrides, f"steps={_BEGINNINGS[case.name]}"), goal=-18, seeds=SEEDS[:1])
