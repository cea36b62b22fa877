"""The works that a methods paragraph may cite: how the text cites each, and its full reference."""

from typing import NamedTuple


class Work(NamedTuple):
    """A published method."""

    citation: str
    reference: str


REVERSE_ENGINEERING = Work(
    "Courtenay and Aramendi",
    "Courtenay, L. A., and Aramendi, J. Missing landmark estimation using Reverse Engineering: "
    "challenges and potential solutions for the study of hominin long bones. "
    "Data: doi:10.5281/zenodo.20677163.",
)
CONTAMINATION = Work(
    "Courtenay 2026",
    "Courtenay, L. A. (2026). On Procrustes contamination in machine learning applications of "
    "geometric morphometrics. arXiv:2601.18448.",
)
GAUSSIAN_PROCESS = Work(
    "Rasmussen and Williams 2006",
    "Rasmussen, C. E., and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning. "
    "Cambridge, MA: MIT Press.",
)
CONFORMAL = Work(
    "Vovk et al. 2005",
    "Vovk, V., Gammerman, A., and Shafer, G. (2005). Algorithmic Learning in a Random World. "
    "New York: Springer.",
)
JACKKNIFE = Work(
    "Barber et al. 2021",
    "Barber, R. F., Candès, E. J., Ramdas, A., and Tibshirani, R. J. (2021). Predictive inference "
    "with the jackknife+. The Annals of Statistics 49(1), 486–507. doi:10.1214/20-AOS1965.",
)
VIRTUAL_RECONSTRUCTION = Work(
    "Gunz et al. 2009",
    "Gunz, P., Mitteroecker, P., Neubauer, S., Weber, G. W., and Bookstein, F. L. (2009). "
    "Principles for the virtual reconstruction of hominin crania. Journal of Human Evolution "
    "57(1), 48–62. doi:10.1016/j.jhevol.2009.04.004.",
)
BAYESIAN_PCA = Work(
    "Oba et al. 2003",
    "Oba, S., Sato, M., Takemasa, I., Monden, M., Matsubara, K., and Ishii, S. (2003). A Bayesian "
    "missing value estimation method for gene expression profile data. Bioinformatics 19(16), "
    "2088–2096. doi:10.1093/bioinformatics/btg287.",
)
REPTILE = Work(
    "Nichol et al. 2018",
    "Nichol, A., Achiam, J., and Schulman, J. (2018). On first-order meta-learning algorithms. "
    "arXiv:1803.02999.",
)
_BY_METHOD = {
    "gp": [GAUSSIAN_PROCESS],
    "tps": [VIRTUAL_RECONSTRUCTION],
    "mirror": [VIRTUAL_RECONSTRUCTION],
    "bpca": [BAYESIAN_PCA],
    "re-mtl": [REVERSE_ENGINEERING, REPTILE],
}


def works_on(method: str) -> list[Work]:
    """What to cite for a reconstruction method."""
    return _BY_METHOD.get(method, [REVERSE_ENGINEERING] if method.startswith("re-") else [])
