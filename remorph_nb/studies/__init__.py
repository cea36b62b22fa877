"""The experiments of Courtenay (2026) on Procrustes contamination, with controls for each."""
