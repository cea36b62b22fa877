"""The public name of the ``bpca`` method, for those who change its settings."""

from remorph_nb.reconstruction.methods.bpca import BayesianPCA

__all__ = ["BayesianPCA"]
