"""A small compiler from a traced graph to C++.

rewrites → trace → lower → optimize → emit → toolchain → program. An operator that it does not know runs in PyTorch,
between the compiled parts. docs/speed.md says why this is not torch.compile.
"""
