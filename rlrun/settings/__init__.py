"""The types and checks of every config key. The values are in conf/. Nothing here imports PyTorch."""
