# Stands for preset/ALGO/ENV.yaml, if there is one.
