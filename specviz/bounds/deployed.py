"""The error of W is at most B(theta) / N(theta), since where W errs the loss is at least N(theta).

At theta = 0 this is the factor 2 of Langford and Shawe-Taylor, "PAC-Bayes & Margins" (2002).
"""

from scipy import special

from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.theory.search import Search
from specviz.theory.training import Aim
from specviz.theory.waterfilling import THETAS


class Deployed(SpectralCertificate):
    key = "deployed"
    title = "margin bound"
    covers = "The probe itself, from train rows alone."
    quote_when = "You have no rows to spare, and must keep the probe exactly as it is."
    holds_for_all_weights = True

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        choice = search.best(factors=1 / special.ndtr(THETAS))
        return Aim(choice, factor=1 / float(special.ndtr(choice.theta)))
