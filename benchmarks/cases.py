"""What is scored, and what each must reach."""

from __future__ import annotations

from dataclasses import dataclass

from benchmarks.seller import best_constant_price
from rlrun.config import catalog

_RETURNS = {"cartpole": 475, "acrobot": -100, "mountain_car": -120, "mountain_car_continuous": 90, "pendulum": -180}
_RETURNS["access_control"] = 2600  # in 1,000 steps; the best policy's average is 2.748 a step, and accepting all 2.181
_RMS_ERRORS = {"random_walk": 0.05, "six_state": 0.05, "ring": 0.001}
_MODEST = ("actor_critic", "off_policy_reinforce", "off_policy_actor_critic")
_VARIANTS = {"dueling_dqn/cartpole": "prioritized", "ddpg/pendulum": "prioritized"}


@dataclass(frozen=True)
class Case:
    name: str
    overrides: tuple[str, ...]
    goal: float
    is_error: bool = False  # scored by the RMS error of its values, rather than by its return
    episodes: int = 100

    def is_reached_by(self, score: float) -> bool:
        return score <= self.goal if self.is_error else score >= self.goal


def cases() -> dict[str, Case]:
    """Every preset as ALGO/ENV, a few as ALGO/ENV/BUFFER too, and every recipe as recipe/NAME."""
    found = []
    for preset in catalog.preset_names():
        found.append(_of_preset(preset))
        if buffer := _VARIANTS.get(preset):
            found.append(Case(f"{preset}/{buffer}", (*found[-1].overrides, f"buffer={buffer}"), found[-1].goal))
    for recipe in catalog.recipes():
        found.append(Case(f"recipe/{recipe}", (f"recipe={recipe}",), -200 if recipe.startswith("ddpg") else 195))
    return {case.name: case for case in found}


def _of_preset(name: str) -> Case:
    algo, env = name.split("/")
    overrides = f"algo={algo}", f"env={env}"
    if env in _RMS_ERRORS:
        return Case(name, overrides, _RMS_ERRORS[env], is_error=True)
    if env == "seller":  # its returns vary widely
        return Case(name, overrides, round(best_constant_price()[1], 1), episodes=2000)
    if env == "cartpole" and algo in _MODEST:
        return Case(name, overrides, 195)
    return Case(
        name, overrides, -200 if env == "pendulum" and not catalog.settings_class(algo).replays else _RETURNS[env]
    )
