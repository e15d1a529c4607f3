# @package _global_
steps: 40_000
