"""Generates race-free kernels from seeds, and compares devices with the same kernels as plain C."""
