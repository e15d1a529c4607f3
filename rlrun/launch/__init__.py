"""Starting and resuming runs and sweeps. PyTorch is imported only once the input has been checked."""
