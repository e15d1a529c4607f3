"""Deep Q-learning (Mnih et al. 2015), with optional double targets (van Hasselt et al. 2016).

Dueling heads are the policy's, and n-step returns and priorities are the buffer's.
"""

import torch

from rlrun.buffers.replay import priorities
from rlrun.buffers.uniform import Batch
from rlrun.core.protocols import Agent, Metrics
from rlrun.core.rollout import Rollout
from rlrun.ops.losses import only_legal, pick, regression_loss
from rlrun.ops.schedules import linear, multiples_between
from rlrun.optim.target import Target
from rlrun.parts import Parts
from rlrun.policies.epsilon_greedy import EpsilonGreedyPolicy
from rlrun.settings import algos


class DQN(Agent):
    policy: EpsilonGreedyPolicy

    def __init__(self, parts: Parts, settings: algos.DQN) -> None:
        self.settings = settings
        stream_width = settings.stream_width if settings.dueling else None
        self.policy = parts.policy(EpsilonGreedyPolicy, stream_width=stream_width, output_gain=settings.output_gain)
        self.policy.epsilon = self.epsilon(0)
        self.statistics = parts.statistics(self.policy, settings.gamma)
        self.optimizer = parts.optimizer(self.policy.q, max_grad_norm=settings.max_grad_norm)
        self.target = Target(self.policy.q)
        self.replay = parts.replay(settings)
        self.horizon = self.replay.horizon
        self._update = parts.capture(self.update)
        self._follow = parts.capture(lambda: self.target.follow(settings.tau))

    def epsilon(self, step: int) -> float:
        settings = self.settings
        if step < settings.learning_starts:
            return 1.0
        if step < settings.epsilon_delay:
            return settings.epsilon_start
        fallen_for = step - settings.epsilon_delay
        return linear(settings.epsilon_start, settings.epsilon_end, fallen_for, settings.epsilon_steps)

    def learn(self, rollout: Rollout, step: int) -> Metrics:
        self.statistics.update(rollout)
        self.policy.epsilon = self.epsilon(step)
        metrics = {"train/epsilon": self.policy.epsilon}
        if due := self.replay.add(rollout, step):
            self.optimizer.schedule(step - rollout.size)
            metrics.update(self.replay.learn(due, self._update.each))
            self.updates += due
        for _ in range(multiples_between(step - rollout.size, step, self.settings.target_every)):
            self._follow()
        return metrics

    def update(self, batch: Batch) -> Metrics:
        policy = self.policy
        obs, next_obs = policy.normalize(batch.obs), policy.normalize(batch.next_obs)

        # y = r + γ maxₐ Q′(s′, a). With double targets, Q chooses the action and Q′ values it.
        next_q = self.target(next_obs)
        if self.settings.double:
            with torch.no_grad():
                next_value = pick(next_q, only_legal(policy.q(next_obs), batch.next_mask).argmax(1))
        else:
            next_value = only_legal(next_q, batch.next_mask).amax(1)
        target = torch.addcmul(policy.normalize_reward(batch.reward), batch.discount, next_value)

        q = pick(policy.q(obs), batch.action)
        loss = regression_loss(q, target, self.settings.loss, batch.weight)
        grad_norm = self.optimizer.minimize(loss)
        return {"loss/q": loss, "train/q": q, "train/grad_norm": grad_norm, **priorities(batch, q, target)}
