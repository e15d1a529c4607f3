"""Deep deterministic policy gradient (Lillicrap et al. 2016, algorithm 1)."""

import torch
from torch import Tensor

from rlrun.buffers.replay import priorities
from rlrun.buffers.uniform import Batch
from rlrun.core.protocols import Agent, Metrics
from rlrun.core.rollout import Rollout
from rlrun.ops.losses import regression_loss
from rlrun.optim.target import Target
from rlrun.parts import Parts
from rlrun.policies.deterministic import DeterministicPolicy
from rlrun.settings import algos


class DDPG(Agent):
    policy: DeterministicPolicy

    def __init__(self, parts: Parts, settings: algos.DDPG) -> None:
        self.settings = settings
        self.policy = parts.policy(
            DeterministicPolicy,
            noise=settings.noise,
            noise_scale=settings.noise_scale,
            ou_theta=settings.ou_theta,
            ou_dt=settings.ou_dt,
            critic_hidden=settings.critic_hidden,
        )
        self.policy.warming_up = settings.learning_starts > 0
        self.statistics = parts.statistics(self.policy, settings.gamma)
        actor, critic, clip = self.policy.actor, self.policy.critic, settings.max_grad_norm
        self.actor_optimizer = parts.optimizer(actor, lr=settings.actor_lr, max_grad_norm=clip)
        self.critic_optimizer = parts.optimizer(
            critic, lr=settings.critic_lr, weight_decay=settings.critic_weight_decay, max_grad_norm=clip
        )
        self.target_actor, self.target_critic = Target(actor), Target(critic)
        self.replay = parts.replay(settings)
        self.horizon = self.replay.horizon
        self.noise = parts.noise("target")
        self._update = parts.capture(self.update)

    def learn(self, rollout: Rollout, step: int) -> Metrics:
        self.statistics.update(rollout)
        self.policy.warming_up = step < self.settings.learning_starts
        if not (due := self.replay.add(rollout, step)):
            return {}
        self.actor_optimizer.schedule(step - rollout.size)
        self.critic_optimizer.schedule(step - rollout.size)
        self.updates += due
        return self.replay.learn(due, self.update_each)

    def update_each(self, batches: Batch) -> Metrics:
        noise = self.noise.normal(*batches.action.shape) if self.settings.target_noise else None
        return self._update.each(batches, noise)

    def update(self, batch: Batch, noise: Tensor | None) -> Metrics:
        policy, settings = self.policy, self.settings
        obs, next_obs = policy.normalize(batch.obs), policy.normalize(batch.next_obs)

        # y = r + γ Q′(s′, μ′(s′)), optionally with μ′ smoothed by clipped noise (Fujimoto et al. 2018, equation 14).
        next_action = self.target_actor(next_obs).tanh()
        if noise is not None:
            smoothing = (settings.target_noise * noise).clamp(-settings.target_noise_clip, settings.target_noise_clip)
            next_action = (next_action + smoothing).clamp(-1, 1)
        next_value = self.target_critic(next_obs, next_action).squeeze(1)
        target = torch.addcmul(policy.normalize_reward(batch.reward), batch.discount, next_value)

        # The critic minimises (y − Q(s, a))².
        q = policy.critic(obs, batch.action).squeeze(1)
        critic_loss = regression_loss(q, target, "squared", batch.weight)
        critic_norm = self.critic_optimizer.minimize(critic_loss)

        # The actor maximises Q(s, μ(s)).
        actor_loss = -policy.critic(obs, policy.actor(obs).tanh()).mean()
        actor_norm = self.actor_optimizer.minimize(actor_loss)

        self.target_critic.follow(settings.tau)
        self.target_actor.follow(settings.tau)
        return {
            "loss/critic": critic_loss,
            "loss/actor": actor_loss,
            "train/q": q,
            "train/critic_grad_norm": critic_norm,
            "train/actor_grad_norm": actor_norm,
            **priorities(batch, q, target),
        }
