"""Simulated long bones, for teaching and for work without a network."""
