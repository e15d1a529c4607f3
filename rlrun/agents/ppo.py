"""Proximal policy optimisation, with the clipped objective (Schulman et al. 2017)."""

from typing import NamedTuple

import torch
from torch import Tensor

from rlrun.core.protocols import Agent, Metrics
from rlrun.core.rollout import Array, Rollout
from rlrun.ops.losses import clipped_surrogate, regression_loss, standardize
from rlrun.ops.returns import explained_variance, gae
from rlrun.parts import Parts
from rlrun.policies.stochastic import StochasticPolicy
from rlrun.settings import algos


class Samples(NamedTuple):
    obs: Tensor
    action: Tensor
    mask: Tensor | None
    old_log_prob: Tensor
    advantage: Tensor
    value_target: Tensor


class PPO(Agent):
    policy: StochasticPolicy

    def __init__(self, parts: Parts, settings: algos.PPO) -> None:
        self.parts, self.settings = parts, settings
        self.policy = parts.policy(StochasticPolicy, initial_std=settings.initial_std)
        self.statistics = parts.statistics(self.policy, settings.gamma)
        self.optimizer = parts.optimizer(*self.policy.learned, max_grad_norm=settings.max_grad_norm)
        self.rng = parts.rng("minibatches")
        self.horizon = settings.rollout_steps
        self._log_prob, self._value = parts.capture(self.log_prob), parts.capture(self.value)
        self._update = parts.capture(self.update)

    def learn(self, rollout: Rollout, step: int) -> Metrics:
        settings = self.settings
        samples, explained = self.prepare(rollout)
        self.optimizer.schedule(step - rollout.size)

        # Minibatches keep one shape, so each epoch leaves out a different remainder, if there is one.
        size = min(settings.batch_size, rollout.size)
        count = rollout.size // size
        for _ in range(settings.epochs):
            order = self.parts.tensor(self.rng.permutation(rollout.size)[: count * size])
            shuffled = (x if x is None else x.index_select(0, order).unflatten(0, (count, size)) for x in samples)
            metrics = self._update.each(Samples._make(shuffled))
        self.updates += settings.epochs * count
        return {**metrics, "train/explained_variance": explained}

    def prepare(self, rollout: Rollout) -> tuple[Samples, float]:
        """π_old and the advantages, each from one pass over the whole rollout rather than a pass at every step."""

        def flat(array: Array) -> Tensor:
            return self.parts.tensor(array.reshape(rollout.size, *array.shape[2:]))

        obs, action = flat(rollout.obs), flat(rollout.action)
        mask = None if rollout.mask is None else flat(rollout.mask)
        old_log_prob = self._log_prob(obs, action, mask)  # before the statistics move: this is the policy that acted
        self.statistics.update(rollout)

        values = self._value(obs, flat(rollout.next_obs))
        value, next_value = (v.numpy(force=True).reshape(rollout.reward.shape) for v in values)
        reward, gamma, lam = self.policy.normalize_reward(rollout.reward), self.settings.gamma, self.settings.lam
        advantage = gae(reward, value, next_value, rollout.terminated, rollout.truncated, gamma, lam).astype("float32")
        samples = Samples(obs, action, mask, old_log_prob, flat(advantage), flat(advantage + value))
        return samples, explained_variance(value, advantage + value)

    @torch.no_grad()
    def log_prob(self, obs: Tensor, action: Tensor, mask: Tensor | None) -> Tensor:
        return self.policy.judge(self.policy.normalize(obs), action, mask)[0]

    @torch.no_grad()
    def value(self, obs: Tensor, next_obs: Tensor) -> tuple[Tensor, Tensor]:
        return self.policy.value(self.policy.normalize(obs)), self.policy.value(self.policy.normalize(next_obs))

    def update(self, batch: Samples) -> Metrics:
        policy, settings = self.policy, self.settings
        obs = policy.normalize(batch.obs)
        log_prob, entropy = policy.judge(obs, batch.action, batch.mask)
        advantage = standardize(batch.advantage) if settings.normalize_advantage else batch.advantage

        # L = L_CLIP − c₁ L_VF + c₂ S[π], to be maximised (equation 9), with r = π(a | s) / π_old(a | s).
        log_ratio = log_prob - batch.old_log_prob
        ratio = log_ratio.exp()
        policy_loss = -clipped_surrogate(ratio, advantage, settings.clip)
        value_loss = regression_loss(policy.value(obs), batch.value_target, "squared")
        loss = policy_loss + settings.value_weight * value_loss
        if settings.entropy_weight:
            loss = loss - settings.entropy_weight * entropy.mean()
        grad_norm = self.optimizer.minimize(loss)

        change = ratio.detach() - 1
        return {
            "loss/policy": policy_loss,
            "loss/value": value_loss,
            "train/entropy": entropy,
            "train/kl": change - log_ratio.detach(),  # an unbiased estimate of KL(π_old ‖ π) that is never negative
            "train/clip_fraction": change.abs() > settings.clip,
            "train/grad_norm": grad_norm,
        }
