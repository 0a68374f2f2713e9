"""What each word and symbol means. The lesson, the controls' help and the tooltips all read it."""

from typing import NamedTuple


class Definition(NamedTuple):
    spelt: str  # a regular expression for the ways in which running text writes it
    sentence: str  # Markdown, with the word in bold


GLOSSARY = {
    "encoder": Definition(
        "[Ee]ncoders?", "An **encoder** is a network that turns an image into a list of numbers."
    ),
    "features": Definition(
        "features",
        "The numbers that an encoder gives are an image's **features**. Each image makes one "
        "**row** of them.",
    ),
    "probe": Definition(
        "(?:linear )?probes?",
        "A **probe** is a logistic regression on the features. It has one weight for each feature "
        "and class.",
    ),
    "train error": Definition(
        "train error",
        "The **train error** is the share of mistakes on the rows that the probe was fitted on.",
    ),
    "true error": Definition(
        "true error", "The **true error** is the share of mistakes on all the rows still to come."
    ),
    "held-out": Definition(
        "[Hh]eld-out(?: rows| error)?",
        "**Held-out** rows, or test rows, are kept out of the fit, so the error on them estimates "
        "the true error.",
    ),
    "bound": Definition("bounds?", "A **bound** is a claimed upper limit on the true error."),
    "vacuous": Definition(
        "(?:non-)?vacuous",
        "A bound is **vacuous** if it is no lower than the error of guessing the commonest class.",
    ),
    "certificate": Definition(
        "[Cc]ertificates?",
        "A **certificate** is a proved bound. It comes from your rows, and holds for new ones.",
    ),
    "confidence": Definition(
        "confidence|δ",
        "An unlucky sample of rows can fool any proof. The chance of that is at most **δ**, and "
        "1 − δ is the **confidence**.",
    ),
    "in doubt": Definition(
        "in doubt",
        "A certificate is **in doubt** if a check saw one of its assumptions fail. Do not "
        "quote it.",
    ),
    "direction": Definition(
        "[Dd]irections?",
        "The rows are points in a space. Its **directions** are the axes along which they reach "
        "farthest from zero, numbered from the widest down. This is PCA, but as a rule without "
        "subtracting the mean row, which is then often direction 1.",
    ),
    "eigenvalue": Definition(
        "[Ee]igenvalues?",
        "A direction's **eigenvalue** is the rows' mean squared reach along it: their variance, "
        "measured from zero.",
    ),
    "spectrum": Definition(
        "spectr(?:um|a)", "The **spectrum** is the list of all eigenvalues, the largest first."
    ),
    "d_eff": Definition(
        r"d\\?_eff",
        "The effective dimension **d_eff** counts the directions in use: all of them if the "
        "eigenvalues are equal, and 1 if a single one holds everything.",
    ),
    "α": Definition(
        "α|power laws?",
        "In a power law, the eigenvalue of direction j is in proportion to j to the power −α. The "
        "larger **α** is, the steeper the spectrum.",
    ),
    "centred": Definition(
        "(?:un)?centred",
        "**Centred** rows have had the mean row subtracted. Without that, variance is measured "
        "from zero, and the mean counts as a direction.",
    ),
    "margin": Definition(
        "margins?",
        "A row's **margin** is the probe's score for the right class less its best other score. "
        "Below zero, the row is a mistake.",
    ),
    "noise": Definition(
        "noisy probe|noise",
        "**Noise** is a random change to the weights. A **noisy probe** draws new noise for each "
        "row that it classifies.",
    ),
    "prior": Definition(
        "prior",
        "The **prior** is a cloud of random probes around zero, fixed before any label is seen.",
    ),
    "posterior": Definition(
        "posterior",
        "The **posterior** is the cloud that the noisy probe draws from: the fitted weights plus "
        "noise.",
    ),
    "KL": Definition(
        "KL",
        "**KL** measures how far the posterior is from the prior, and so how much the probe has "
        "taken from the labels.",
    ),
    "nat": Definition(
        "nats?",
        "What a probe takes from the labels is counted in **nats**, a unit of information of about "
        "1.44 bits.",
    ),
    "water level": Definition(
        "water level|[Ww]ater-filling",
        "**Water-filling** lets no direction add more noise to the scores than one common "
        "**water level**.",
    ),
    "prior rows": Definition(
        "prior rows",
        "The **prior rows** are set aside to measure the directions and to find clusters. Their "
        "labels are never read.",
    ),
    "cluster": Definition(
        "clusters?",
        "The **cluster** of a prior row is the prior rows nearest to it. It is found without "
        "labels.",
    ),
    "naming row": Definition(
        "naming rows?",
        "A **naming row** is a prior row whose cluster stands for a class. Pointing at one of m "
        "rows costs about ln m nats.",
    ),
    "cluster probe": Definition(
        "cluster probe",
        "The **cluster probe** gives each row the class whose clusters it is nearest to. As a rule "
        "it errs more than the fitted probe, but it takes far less from the labels.",
    ),
    "β": Definition(
        "β",
        "**β** is the prior's shape. At 0 it is equally wide in every direction (isotropic); at 1, "
        "the paper's choice, its variances follow the eigenvalues.",
    ),
    "C": Definition(
        "C(?= =| chosen)",
        "**C** sets the probe's l2 penalty, as in scikit-learn: a larger C allows larger weights.",
    ),
    "tuned": Definition(
        "tuned(?: probe| error)?",
        "A **tuned** probe has centred rows, an intercept and a C chosen by cross-validation. The "
        "paper's probe has none of these, and often under-fits.",
    ),
    "paper formula": Definition(
        "paper formula",
        "The **paper formula** is the bound as the paper prints it. It is no guarantee.",
    ),
    "L": Definition("L(?= is)", "**L** is the share of train rows with a margin below average."),
    "Φ": Definition(
        "Φ",
        "The complexity **Φ** is the paper's price for the weights. It is large where a probe puts "
        "much weight on directions with small eigenvalues.",
    ),
    "T": Definition("T(?= is| =)", "**T** is the paper's price, in nats, for cutting the noise."),
    "S": Definition(
        r"(?<![\w-])S(?![\w-])",
        "The paper's score **S** is the squared mean margin over d_eff. It expects a higher S of "
        "a better encoder.",
    ),
    "ablation": Definition(
        "ablations?", "An **ablation** leaves out or changes one ingredient, to see what it buys."
    ),
    "misalignment": Definition(
        "[Mm]isalignment",
        "**Misalignment** compares the top directions of two sets: it is 0 if they span the same "
        "space, and 1 if they are at right angles.",
    ),
    "variance outside": Definition(
        "[Vv]ariance outside",
        "The **variance outside** is the share of a target's variance that the source's top "
        "directions miss.",
    ),
    "sampling noise": Definition(
        "[Ss]ampling noise",
        "**Sampling noise** is the difference that two samples of the same images show by chance.",
    ),
}


def explain(*words: str) -> str:
    return " ".join(GLOSSARY[word].sentence for word in words)
