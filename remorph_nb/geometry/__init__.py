"""Geometry of landmark configurations: fits, Procrustes analysis, sides, splines and PCA."""
