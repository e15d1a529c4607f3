"""Tiny environments whose right answers are known."""

import os
import signal
import sys

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class World(gym.Env):
    """Two choices: Discrete(2), or the sign of one continuous action."""

    observation_space = spaces.Box(-1, 1, (1,))

    def __init__(self, continuous=False):
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.sign = 0, self.np_random.choice([-1.0, 1.0])
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.time += 1
        reward, terminated, truncated = self.outcome(bool(np.ravel(action)[0] > 0))
        return self.observe(), reward, terminated, truncated, {}

    def observe(self):
        return np.zeros(1, np.float32)


class TwoSteps(World):
    """Pays 1 at the second step, whatever is done: the first state is worth γ, and the second 1."""

    def observe(self):
        return np.array([min(self.time, 1)], np.float32)

    def outcome(self, choice):
        return float(self.time == 2), self.time == 2, False


class MatchSign(World):
    """One step, which pays 1 for choosing the sign that it shows."""

    def observe(self):
        return np.array([self.sign], np.float32)

    def outcome(self, choice):
        return float(choice == (self.sign > 0)), True, False


class StayOrQuit(World):
    """Staying pays 1 and truncates; quitting pays 2 and terminates. With γ = 0.9 they are worth 10 and 2."""

    def outcome(self, stay):
        return (1.0, False, True) if stay else (2.0, True, False)


class OffCentre(gym.Env):
    """One step, with bounds that differ by dimension, and a best action that is not in their middle."""

    observation_space = spaces.Box(-1, 1, (1,))
    best = np.array([0.8, -8.0])

    def __init__(self, bounded=True):
        low, high = np.float32([0, -10]), np.float32([1, -2])
        self.action_space = spaces.Box(low, high) if bounded else spaces.Box(-np.inf, np.inf, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.zeros(1, np.float32), -float(np.square((action - self.best) / [1, 8]).sum()) * 4, True, False, {}


class Masked(gym.Env):
    """Actions −1, 0 and 1, of which a different one is illegal at each step. Taking it is an error."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, where="info"):
        self.where = where
        plain = spaces.Discrete(3, start=5)
        as_dict = spaces.Dict({"observation": plain, "action_mask": spaces.MultiBinary(3)})
        self.observation_space = as_dict if where == "obs" else plain
        if where == "method":
            self.action_masks = lambda: np.arange(3) != self.illegal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe()

    def step(self, action):
        assert action in (-1, 0, 1) and action + 1 != self.illegal
        self.time += 1
        obs, info = self.observe()
        return obs, float(action), False, self.time == 5, info

    def observe(self):
        self.illegal = int(self.np_random.integers(3))
        mask = (np.arange(3) != self.illegal).astype(np.int8)
        if self.where == "obs":
            return {"observation": 5 + self.illegal, "action_mask": mask}, {}
        return 5 + self.illegal, {"action_mask": mask} if self.where == "info" else {}


class Counter(World):
    """Shows the time and a draw for the episode, and reuses its array. It ends after `length` steps, if ever."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, continuous=False, length=3, terminates=False, offset=0.0, fault=None, fault_at=5):
        super().__init__(continuous)
        self.length, self.terminates, self.offset, self.fault, self.fault_at = (
            length,
            terminates,
            offset,
            fault,
            fault_at,
        )
        self.steps, self.array = 0, np.zeros(2, np.float32)

    def observe(self):
        if self.time == 0:
            self.draw = self.np_random.random()
        self.array[:] = self.time, self.offset + self.draw
        return self.array

    def outcome(self, choice):
        ended = self.time == self.length
        return 1.0, ended and self.terminates, ended and not self.terminates

    def step(self, action):
        obs, reward, terminated, truncated, _ = super().step(action)
        self.steps += 1
        fault = self.fault if self.steps >= self.fault_at else None
        if fault == "raise":
            raise ZeroDivisionError("the simulator broke")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "exit":
            sys.exit(0)
        if fault == "old":
            return obs, reward, terminated, {}
        obs = {"obs": obs * np.nan, "shape": obs[:1]}.get(fault, obs)
        return obs, np.inf if fault == "reward" else reward, terminated, truncated, {"is_success": True, "note": "text"}


class Ragged(Counter):
    """Each episode has a length of its own, and ends in either way."""

    def reset(self, *, seed=None, options=None):
        result = super().reset(seed=seed)
        self.length, self.terminates = self.np_random.integers(1, 12), self.np_random.random() < 0.5
        return result


class Gamble(World):
    """Declining pays 1 at once. Accepting pays 0 at once or 4 after ten steps, with equal chance, and so is better."""

    def observe(self):
        return np.array([self.time > 0], np.float32)

    def outcome(self, accept):
        if self.time > 1:
            return 4.0 * (self.time == 10), self.time == 10, False
        return (0.0, self.sign < 0, False) if accept else (1.0, True, False)


class Unseeded(Counter):
    """Its episodes cannot be played again."""

    def observe(self):
        return np.random.default_rng().random(2).astype(np.float32)


class Growing(World):
    """Each episode is a step longer than the last, which no observation shows."""

    def __init__(self):
        super().__init__()
        self.episodes = 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return super().reset(seed=seed)

    def outcome(self, choice):
        return float(choice), self.time >= self.episodes, False


class OfferedGrowing(Growing):
    """Offers only what it carries between episodes, as one built on a simulator with hidden state would."""

    def state_dict(self):
        return {"episodes": self.episodes}

    def load_state_dict(self, state):
        self.episodes = state["episodes"]


class Endless(World):
    """A walk that never ends, on a generator of its own, and with a first mask that is not its usual one."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        self.place, self.rng = np.zeros(1, np.float32), np.random.default_rng(seed)
        return super().reset(seed=seed)[0], {"action_mask": [1, 0]}

    def step(self, action):
        self.place = np.float32(0.9) * self.place + np.float32(self.rng.normal() + self.np_random.normal() + action)
        return self.place, float(self.place[0]), False, False, {"action_mask": [1, 1]}

    def state_dict(self):
        return {"place": self.place, "rng": self.rng}

    def load_state_dict(self, state):
        vars(self).update(state)


class Forgetful(Counter, gym.utils.EzPickle):
    """Its pickle holds only its arguments, as a MuJoCo environment's does."""

    def __init__(self):
        gym.utils.EzPickle.__init__(self)
        Counter.__init__(self, length=7)

    def step(self, action):
        self.steps = 0
        return super().step(action)


class GlobalWalk(World):
    """Long episodes, drawn from NumPy's global generator."""

    def outcome(self, choice):
        return float(np.random.random()) * choice, self.time == 9, False


class Picture(MatchSign):
    """The sign is the corner in which a mark is."""

    def __init__(self, shape, high=255):
        super().__init__()
        self.observation_space = spaces.Box(0, high, shape, np.uint8)

    def observe(self):
        image = np.zeros(self.observation_space.shape, np.uint8)
        image.flat[0 if self.sign > 0 else -1] = self.observation_space.high.max()
        return image


class Paying(World):
    def __init__(self, pay):
        super().__init__()
        self.pay = pay

    def outcome(self, choice):
        assert self.pay >= 0
        return self.pay - 0.01 * self.np_random.random(), True, False


class GlobalDraws(World):
    """Draws from NumPy's global generator, in one-step episodes."""

    def outcome(self, choice):
        return float(np.random.random()) * choice, True, False


class TwoActions(gym.Wrapper):
    action_space = spaces.Discrete(2)


class AnySpaces(gym.Env):
    """Gives samples of its observation space, and insists on members of its action space."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation_space.sample(), 1.0, self.np_random.random() < 0.2, False, {}


class Lottery(World):
    """One step, which pays −1, 0 or 3 with chances of 1/4, 1/2 and 1/4, whatever is done."""

    def outcome(self, choice):
        return (-1.0, 0.0, 0.0, 3.0)[self.np_random.integers(4)], True, False


class Nim:
    """A game: take one or two of the stones, and win by taking the last. A multiple of three is lost."""

    def __init__(self, stones=7):
        self.stones = stones

    def start(self):
        return np.eye(self.stones + 1, dtype=np.float32)[-1]

    def legal(self, boards):
        assert boards.argmax(1).all()
        return boards.argmax(1)[:, None] > np.arange(2)

    def play(self, boards, moves):
        assert self.legal(boards)[np.arange(len(moves)), moves].all()
        left = boards.argmax(1) - 1 - moves
        return np.eye(self.stones + 1, dtype=np.float32)[left], left == 0, left == 0


class Pair:
    """PettingZoo's parallel interface. Each player earns 1 for choosing the sign that it sees, times its `stake`.

    The second leaves after one step. The first plays another, which pays 1 whatever it does, and terminates or not.
    """

    possible_agents, stake = ("tall", "short"), {"tall": 1, "short": 3}

    def __init__(self, terminates=True):
        self.terminates, self.rng = terminates, None

    def observation_space(self, name):
        return spaces.Box(-1, 1, (2,)) if name == "tall" else spaces.Discrete(3)

    def action_space(self, name):
        return spaces.Box(-2, 2, (1,)) if name == "tall" else spaces.Discrete(2, start=4)

    def reset(self, seed=None, options=None):
        self.agents, self.signs = list(self.possible_agents), np.random.default_rng(seed).integers(2, size=2)
        return {"tall": np.float32([2 * self.signs[0] - 1, 0]), "short": int(self.signs[1])}, {}

    def step(self, actions):
        assert list(actions) == self.agents and all(self.action_space(name).contains(a) for name, a in actions.items())
        if len(self.agents) == 1:
            self.agents = []
            return (
                {"tall": np.float32([0, 1])},
                {"tall": 1},
                {"tall": self.terminates},
                {"tall": not self.terminates},
                {},
            )
        self.agents, chosen = ["tall"], {"tall": actions["tall"][0] > 0, "short": actions["short"] - 4}
        rewards = {
            name: self.stake[name] * (chosen[name] == sign) for name, sign in zip(chosen, self.signs, strict=True)
        }
        obs = {"tall": np.float32([0, 1]), "short": 2}
        return obs, rewards, {"tall": False, "short": True}, dict.fromkeys(obs, False), {}

    def close(self):
        pass
