"""What is run, and the published means that it is set beside."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

TASKS = "half_cheetah", "hopper", "walker2d", "ant", "humanoid"
ANT_V4 = "Ant-v4"  # which like that of every published score, and unlike v5, shows no contact forces
FIRST_SEED = 101  # nothing is tuned on these

# For each of TASKS, as far as the source gives one.
_MUJOCO: dict[tuple[str, int], dict[str, tuple[int | None, ...]]] = {
    ("ppo", 1_000_000): {"CleanRL": (1443, 2383, 2288, None, 716), "Tianshou": (5784, 2609, 3589, 3258)},
    ("trpo", 1_000_000): {"Tianshou": (4471, 2046, 3827)},
    ("td3", 1_000_000): {"CleanRL": (9583, 3135, 4058, None, 5035), "Tianshou": (10201, 3472, 3982, 5116, 5190)},
    ("sac", 1_000_000): {"CleanRL": (9635, 2310, 3591), "Tianshou": (12139, 3542, 5007, 5850, 5489)},
    ("sac", 100_000): {"Bhatt et al.": (6156, 1103, 690, 747, 632)},
    ("sac", 200_000): {"Bhatt et al.": (7679, 2342, 1946, 2296, 994)},
    ("droq", 100_000): {"Bhatt et al.": (7744, 1813, 2277, 1365, 1278)},
    ("crossq", 100_000): {"Bhatt et al.": (8112, 2764, 3914, 2299, 2603)},
    ("td7", 300_000): {"Fujimoto et al.": (15031, 2948, 5379, 6171, 5332)},
}
_MINATAR: dict[tuple[str, str], dict[str, int]] = {
    ("dqn", "breakout"): {"Young and Tian": 10},
    ("dqn", "space_invaders"): {"Young and Tian": 44},
    ("ppo", "asterix"): {"gymnax": 15},
    ("ppo", "breakout"): {"gymnax": 28},
    ("ppo", "space_invaders"): {"gymnax": 131},
    ("pqn", "asterix"): {"Gallici et al.": 71},
}
_OWN = {"crossq": ("algo.critic_hidden=[512,512]",), "tqc": ("algo.dropped_atoms=5",)}


class Row(NamedTuple):
    algo: str
    task: str
    steps: int
    seeds: int
    preset: str = "paper"
    change: str = ""  # to the preset, as KEY=VALUE

    @property
    def name(self) -> str:
        change = self.change.partition(".")[2].replace("=", "")
        return "-".join(filter(None, (self.algo, self.task, f"{self.steps // 1000}k", self.preset, change)))

    @property
    def variant(self) -> str:
        preset = "defaults" if self.preset == "none" else self.preset
        return ", ".join(filter(None, (preset, self.change.partition(".")[2])))

    @property
    def overrides(self) -> tuple[str, ...]:
        env = [f"env={self.task}"] if self.task in (*TASKS, ANT_V4) else ["env=minatar", f"env.game={self.task}"]
        own = *_OWN.get(self.algo, ()), *self.change.split()
        return f"algo={self.algo}", *env, f"preset={self.preset}", f"steps={self.steps}", *own

    @property
    def published(self) -> dict[str, int]:
        """By source."""
        if (task := "ant" if self.task == ANT_V4 else self.task) not in TASKS:
            return _MINATAR.get((self.algo, self.task), {})
        index, sources = TASKS.index(task), _MUJOCO.get((self.algo, self.steps), {})
        return {source: mean for source, means in sources.items() if (mean := dict(enumerate(means)).get(index))}


def rows() -> Iterator[Row]:
    yield from (Row("ppo", task, 1_000_000, 3, "none") for task in ("half_cheetah", "walker2d", "ant"))
    yield from (Row("sac", task, 100_000, 3, "none") for task in TASKS[:2])
    as_published = [ANT_V4 if task == "ant" else task for task in TASKS]
    yield from (Row("ppo", task, 1_000_000, 5 if task in TASKS[:3] else 3) for task in as_published)
    yield Row("ppo", "ant", 1_000_000, 1)
    yield from (Row("trpo", task, 1_000_000, 5) for task in TASKS[:3])
    for algo in ("sac", "td3"):
        yield from (Row(algo, task, 200_000, 3) for task in as_published)
        yield Row(algo, "hopper", 1_000_000, 1)
    yield Row("sac", "half_cheetah", 200_000, 1, change="optimizer.lr=0.001")  # as Bhatt et al. ran it
    yield from (Row("td7", task, 300_000, 2) for task in ("half_cheetah", "walker2d"))
    yield from (Row(algo, "hopper", 100_000, 2) for algo in ("sac", "crossq"))
    yield from (Row(algo, "hopper", 50_000, 2) for algo in ("sac", "droq", "tqc"))  # the last two take an hour
    yield Row("droq", "hopper", 50_000, 2, change="algo.target_entropy=-1")  # as Hiraoka et al. ran it
    games = "asterix", "breakout", "space_invaders"
    yield from (Row(algo, game, 10_000_000, 3) for algo in ("ppo", "pqn") for game in games)
    yield from (Row("dqn", game, 5_000_000, 1) for game in games[1:])
    yield Row("rainbow", "breakout", 5_000_000, 1)
