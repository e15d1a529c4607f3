"""From a command line and YAML files to a checked `Config`. With the command line, the only place that knows Hydra."""
