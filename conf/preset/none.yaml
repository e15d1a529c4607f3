# No preset: the groups' own defaults.
