"""What is scored, and what each must reach."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.seller import best_constant_price
from rlrun.config import catalog
from rlrun.settings.algorithms import declaration

SEEDS = (101, 102, 103)  # of the experiments, and of most of Atari. Presets are tuned on seeds below 100
SCORING_SEEDS = (201, 202, 203)  # which no preset was chosen after seeing
LATER_SEEDS = (204, 205, 206)  # for a preset that was changed after those had been seen
BONUSES = ("rnd", "icm", "hash_count", "vime", "cts", "pixelcnn", "ex2")
SPARSE = {"sparse_mountain_car": ("vime",), "rooms": ("cts", "pixelcnn"), "maze": ("ex2",)}  # tasks, and their bonuses
MARKS = {"half_cheetah": 8000, "hopper": 3000, "walker2d": 4000, "ant": 4000}
_RETURNS: dict[str, float] = {"cartpole": 475, "acrobot": -100, "pendulum": -180}
_RETURNS |= {"mountain_car": -120, "mountain_car_continuous": 90}
_RETURNS["access_control"] = 2600  # in 1,000 steps; the best policy's average is 2.748 a step, and accepting all 2.181
_RETURNS |= {"lunar_lander": 200, "pong": 18, "breakout": 30} | MARKS
_RETURNS |= {"cartpole_no_velocity": 475, "bit_flip": -8}  # the shortest way averages −6.5, and failing is −15
_RETURNS |= {"deep_sea": 0.9, "four_rooms": 0.99, "tic_tac_toe": 0, "connect_four": 0.8}
_RETURNS |= {"simple_spread": -22, "bandits": 70}  # random play earns −25 and 50, and Thompson sampling 75
_RETURNS |= {"two_step": 7, "speaker_listener": -12}
_RETURNS |= dict.fromkeys(SPARSE, 90)  # the percentage of episodes that reach the goal
_EPISODES = {"pong": 10, "breakout": 10, "bandits": 1000} | dict.fromkeys(MARKS, 20)
_RMS_ERRORS = {"random_walk": 0.05, "six_state": 0.05, "ring": 0.001}
_OWN_GOALS = {f"{algo}/cartpole": 195.0 for algo in ("actor_critic", "off_policy_reinforce", "off_policy_actor_critic")}
_OWN_GOALS |= {"option_critic/cartpole": 195, "mbpo/pendulum": -200, "ppo/mountain_car/rnd": -150}
_OWN_GOALS |= {"q_prop/pendulum": -200, "ipg/pendulum": -200}  # their policies learn on-policy
_OWN_GOALS |= {"qmix/two_step": 8, "mappo/simple_spread": -17.6}  # the best return, and the score of MADDPG
_VARIANTS = {
    "dueling_dqn/cartpole/prioritized": "buffer=prioritized",
    "ddpg/pendulum/prioritized": "buffer=prioritized",
    "ppo/cartpole_no_velocity/mlp": "network=mlp",
    "dqn/bit_flip/uniform": "buffer=uniform",
    "ppo/mountain_car/rnd": "bonus=rnd",
    "maddpg/simple_spread/independent": "algo.centralized=false",
    **{f"ppo/deep_sea/{bonus}": f"bonus={bonus}" for bonus in ("rnd", "icm", "hash_count")},
    **{f"ppo/{env}/{bonus}": f"bonus={bonus}" for env, bonuses in SPARSE.items() for bonus in bonuses},
    **{f"dqn/deep_sea/{bonus}": f"bonus={bonus}" for bonus in ("rnd", "hash_count")},
}
_BASELINES: tuple[str, ...] = ("ppo/cartpole_no_velocity/mlp", "dqn/bit_flip/uniform", "dqn/deep_sea", "ppo/deep_sea")
_BASELINES += tuple(f"ppo/{env}" for env in SPARSE)
_WITHOUT_REWARD = ("diayn/plane", "valor/plane", "vic/plane", "vic/open_grid")  # benchmarks.families measures them
# Only their first steps are run, in which they must rise clearly above random play's −20.7.
_BEGINNINGS = {"rainbow/pong": 120_000, "pqn/pong": 250_000, "recipe/dqn_atari": 100_000}
# Their minutes on two cores are a figure of their own, on these seeds.
_TIMED: dict[str, tuple[int, ...]] = {"ppo/pong": SCORING_SEEDS, "recipe/pong_pixels": SEEDS}
_TIMED |= {"ppo/ant": LATER_SEEDS, "ppo/hopper": LATER_SEEDS, "ppo/walker2d": SCORING_SEEDS}
# With sticky actions no rally can be learned by heart, and the goal is to beat the computer.
_STICKY = "recipe=pong_pixels env.kwargs.sticky_actions=0.25 env.kwargs.frame_skip=4 env.num_envs=2 steps=4e6"
_STICKY += " algo.baseline=true algo.shared_trunk=true algo.value_weight=0.15 algo.entropy_weight=0.02"
_STICKY += " algo.output_gain=0.4 optimizer.final_lr_fraction=0.1 optimizer.eps=8e-6 eval.every=0 stop_at_return=null"


@dataclass(frozen=True)
class Case:
    name: str
    overrides: tuple[str, ...]
    goal: float
    is_error: bool = False  # scored by the RMS error of its values, rather than by its return
    episodes: int = 100
    seeds: tuple[int, ...] = SCORING_SEEDS
    must_fail: bool = False  # a baseline, which shows that the task needs what it lacks
    threads: int = 1  # with more, it is run alone

    @property
    def is_atari(self) -> bool:
        """If so a run takes a quarter of an hour or more."""
        return any(word in self.name for word in ("pong", "breakout", "atari"))

    def is_reached_by(self, score: float) -> bool:
        return (score <= self.goal if self.is_error else score >= self.goal) != self.must_fail


def cases() -> dict[str, Case]:
    """Every preset as ALGO/ENV, a few as ALGO/ENV/VARIANT too, and every recipe as recipe/NAME."""
    presets = [name for name in catalog.preset_names() if name not in _WITHOUT_REWARD]
    presets = [name for name in presets if not declaration(name.split("/")[0]).offline]  # benchmarks.offline has those
    found = [case for name in presets for case in _with_variants(_of_preset(name))]
    found.append(Case("ppo/recall/lstm", ("algo=ppo", "env=recall", "network=lstm", "steps=60_000"), 0.99))
    found += map(_of_recipe, catalog.recipes())
    found.append(Case("recipe/pong_pixels/sticky", tuple(_STICKY.split()), 0, episodes=30, seeds=SEEDS[:1]))
    return {case.name: _adjusted(case) for case in found}


def _of_preset(name: str) -> Case:
    algo, env = name.split("/")
    overrides = f"algo={algo}", f"env={env}"
    if env in _RMS_ERRORS:
        return Case(name, overrides, _RMS_ERRORS[env], is_error=True)
    if env == "seller":  # its returns vary widely
        return Case(name, overrides, round(best_constant_price()[1], 1), episodes=2000)
    goal = -200 if env == "pendulum" and not declaration(algo).replays else _RETURNS[env]
    seeds = SEEDS[:1] if env in ("pong", "breakout") else SCORING_SEEDS
    return Case(name, overrides, goal, episodes=_EPISODES.get(env, 100), seeds=seeds)


def _with_variants(case: Case) -> Iterator[Case]:
    yield case
    for name, option in _VARIANTS.items():
        if name.startswith(f"{case.name}/"):
            yield replace(case, name=name, overrides=(*case.overrides, option))


def _of_recipe(recipe: str) -> Case:
    case = Case(f"recipe/{recipe}", (f"recipe={recipe}",), -200 if recipe.startswith("ddpg") else 195)
    return replace(case, goal=18, episodes=10) if recipe in ("pong_pixels", "dqn_atari") else case


def _adjusted(case: Case) -> Case:
    if case.name in _BEGINNINGS:
        return replace(case, overrides=(*case.overrides, f"steps={_BEGINNINGS[case.name]}"), goal=-18, seeds=SEEDS[:1])
    if case.name in _TIMED:
        return replace(case, seeds=_TIMED[case.name], threads=2)
    case = replace(case, seeds=LATER_SEEDS) if case.name == "mbpo/pendulum" else case
    return replace(case, goal=_OWN_GOALS.get(case.name, case.goal), must_fail=case.name in _BASELINES)
