"""All that a bound may read, and the work that several bounds share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from specviz.arrays import Floats, Ints
from specviz.theory.certifier import Certifier
from specviz.theory.cluster_search import Naming
from specviz.theory.margins import Classifier, Predictions
from specviz.theory.rows import Rows
from specviz.theory.search import Search
from specviz.theory.training import Posterior

TRAIN = "train rows"
UNLABELLED_TEST = "unlabelled test rows"
LABELLED_TEST = "labelled test rows"


@dataclass(frozen=True)
class Problem:
    certifier: Certifier  # the prior, the train rows with their labels, and delta
    test: Rows
    test_labels: Ints  # all -1 if the test rows have none
    fitted: Classifier
    evaluate: Callable[[Floats], Classifier]  # tells how other weights do
    anchor_on_unseen: Predictions  # of a second probe, on the train rows that it was not fitted on
    anchor_on_test: Predictions
    seed: int
    isotropic: bool
    train_on_bound: bool
    naming: Naming | None = None  # None for the user's own head, and for the very largest sets
    posteriors: dict[str, Posterior] = field(default_factory=dict)  # what each bound chose

    @property
    def delta(self) -> float:
        return self.certifier.delta

    def has(self, rows: str) -> bool:
        is_labelled = self.fitted.test_error is not None
        return {TRAIN: True, UNLABELLED_TEST: self.test.count > 0, LABELLED_TEST: is_labelled}[rows]

    @cached_property
    def search(self) -> Search:
        """Among the posteriors around the fitted probe."""
        return self.certifier.search(self.fitted.weights, self.fitted.train.margins)

    @cached_property
    def noise(self) -> dict[str, Floats]:
        """Each train row's score noise under each posterior. One pass over the rows serves all."""
        choices = [posterior.aim.choice for posterior in self.posteriors.values()]
        noises = self.certifier.noise(self.certifier.train, choices)
        return dict(zip(self.posteriors, noises, strict=True))
