"""How alignment and the number of components affect `bpca` on the bat bones. Needs their data."""

import pandas as pd

import remorph_nb as rm
from remorph_nb.geometry.procrustes import consensus
from remorph_nb.geometry.rigid import centred
from remorph_nb.reconstruction.comparison import ALL_SCENARIOS, Protocol, paired_ratios, ratio_table
from remorph_nb.reconstruction.methods import make_method
from remorph_nb.reconstruction.methods.bpca import BayesianPCA
from remorph_nb.reconstruction.scenarios import paper_scenarios


class AlignedAsWholeBones(BayesianPCA):
    """The obvious alternative: fit the fragment to the mean of whole, superimposed references."""

    def fit(self, reference, missing, groups=None):
        super().fit(reference, missing)
        self.forms_, mean = consensus(centred(reference))
        self.part_mean_ = mean[~missing]
        return self


if __name__ == "__main__":
    methods = {"mean": make_method("mean")}
    methods |= {f"whole bones, {count}": AlignedAsWholeBones(count) for count in (2, 40)}
    methods |= {f"preserved part, {count}": BayesianPCA(count) for count in (2, 10, 40)}
    columns = {}
    for name in ("bat_femur", "bat_humerus"):
        bones = rm.load_dataset(name)
        results = Protocol(bones, tested=37).compare(paper_scenarios(bones), methods)
        columns[name] = ratio_table(paired_ratios(results.scores, "mean"))[ALL_SCENARIOS]
    print(pd.DataFrame(columns).to_string())
