"""From Hydra's overrides to a checked config."""
