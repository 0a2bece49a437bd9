"""Generates race-free kernels from seeds, and compares what different compilers make of them."""
