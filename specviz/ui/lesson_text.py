"""What the lesson says and asks, step by step. Its experiments are in lesson_experiments.py."""

from typing import NamedTuple

from specviz.glossary import explain


class Step(NamedTuple):
    title: str
    paragraphs: list[str]
    question: str
    choices: list[str]
    right: int
    because: str
    formula: str


# The keys are the steps' addresses, so they stay as they are when steps move.
STEPS = {
    "puzzle": Step(
        "1. The puzzle",
        [
            explain("encoder", "features", "probe"),
            explain("train error", "true error", "bound"),
            "The classical bound is the train error plus a gap, which grows with the number of "
            f"weights. {explain('vacuous')}",
        ],
        "With twice as many features, how many labelled rows keep the gap the same?",
        ["As many as before", "Twice as many", "Four times as many"],
        1,
        "The gap depends on the weights per row. Counting charges for every weight, used or not.",
        r"""
$$
\text{gap} \approx \sqrt{d\,k\,/\,n}
$$

There are $d$ features, $k$ classes and $n$ labelled rows. Constant factors are left out.
""",
    ),
    "few-directions": Step(
        "2. Few directions",
        [
            "The way out is that real features do not use all the room they have. "
            + explain("direction", "eigenvalue", "spectrum"),
            explain("d_eff"),
            f"Real spectra fall steeply. {explain('α')}",
        ],
        "What happens to d_eff as the spectrum gets steeper?",
        ["It rises", "It stays the same", "It falls"],
        2,
        "The first few directions take most of the variance, and the rest hardly count.",
        r"""
$$
d_\text{eff} = \Big(\sum_j \lambda_j\Big)^2 \Big/ \sum_j \lambda_j^2
$$

$\lambda_j$ is the eigenvalue of direction $j$.
""",
    ),
    "noise": Step(
        "3. Margins and noise",
        [
            "A probe gives each class a score, the logit, and names the class with the highest. "
            + explain("margin"),
            "A probe that only memorised its rows is fragile, so we test ours by shaking it. "
            + explain("noise"),
            "A class has one weight for each feature, so its weights point somewhere in the same "
            "space as the rows. We can therefore shake them along any direction that we like.",
        ],
        "The spectrum is steep, and each shaken direction gets equally strong noise. Which noise "
        "causes more mistakes?",
        ["Noise in the top 4 directions", "Noise in the other 60", "Both cause as many"],
        0,
        "A score is weights times features, so noise moves it only as far as the row reaches in "
        "that direction. The rows hardly reach into the other 60.",
        r"""
$$
\text{variance of a score} = \sum_j \lambda_j\,p_j
$$

$\lambda_j$ is the eigenvalue of direction $j$, and $p_j$ the variance of the noise along it.
""",
    ),
    "price-of-learning": Step(
        "4. The price of learning",
        [
            "A probe is a point in the space of all weights, so a noisy probe is a cloud of "
            f"points. {explain('prior', 'posterior')}",
            explain("KL", "nat"),
            "Moving the cloud away from zero costs KL. A cloud that has taken little from the "
            "labels cannot have memorised them, so KL will replace the number of weights.",
        ],
        "You have moved the posterior away from zero. Now you squeeze it, so that it has less "
        "noise. What happens?",
        ["Fewer mistakes and less KL", "Fewer mistakes and more KL", "More mistakes and more KL"],
        1,
        "A narrow cloud is less like the wide prior, so squeezing costs KL just as moving does. A "
        "cloud that stays at zero only guesses, however narrow it is.",
        r"""
$$
\mathrm{KL} = \frac12\sum_j \Big(\frac{w_j^2}{s_j} + \frac{p_j}{s_j} - 1 - \ln\frac{p_j}{s_j}\Big)
$$

Along direction $j$, the posterior has the mean $w_j$ and the variance $p_j$, and the prior has the
variance $s_j$. The first term pays for moving, and the others for squeezing.
""",
    ),
    "water-filling": Step(
        "5. Water-filling",
        [
            "Squeezing costs KL in every direction that we squeeze, so where should we do it?",
            "Picture each direction as a vessel, filled with the noise that it adds to the scores. "
            "That is its eigenvalue times the variance of the noise in the weights. "
            + explain("water level"),
        ],
        "You could remove as much noise by cutting every vessel by the same share. Would that cost "
        "less KL than water-filling, or more?",
        ["Less", "The same", "More"],
        2,
        "Halving a vessel costs the same KL whether it is tall or short. Water-filling spends its "
        "KL on the tall ones, where that removes the most noise.",
        r"""
$$
\lambda_j\,p_j = \frac{1}{1/(\lambda_j s_j) + 1/\text{level}}
$$

Direction $j$ has the eigenvalue $\lambda_j$. Its noise has the variance $s_j$ in the prior and
$p_j$ in the posterior. The cut is smooth, so a vessel near the level loses a part too.
""",
    ),
    "kl-to-bound": Step(
        "6. From KL to a bound",
        [
            "A theorem called PAC-Bayes turns three numbers into a bound on the noisy probe's true "
            "error: its train error, its KL and the number of rows. The number of weights is not "
            "among them. The bound is that train error plus a gap, which the other two set.",
            f"{explain('certificate', 'confidence')} In this lesson δ is 0.05.",
        ],
        "You double both the KL and the number of rows. What happens to the bound?",
        ["It about doubles", "It stays about the same", "It about halves"],
        1,
        "What counts is the KL per row. With little KL, a few thousand rows are enough.",
        r"""
$$
q\ln\frac qe + (1-q)\ln\frac{1-q}{1-e} \le \frac{\mathrm{KL} + \ln(2\sqrt n/\delta)}{n}
$$

$q$ is the noisy probe's train error on $n$ rows. The bound is the largest true error $e$ that
meets this.
""",
    ),
    "chain": Step(
        "7. The whole chain",
        [
            "Now join the links. With **few directions**, nearly all the harmful noise sits in a "
            "few vessels, so little squeezing is needed. If the classes differ along those wide "
            "directions, small weights give large margins, so little moving is needed either.",
            "The noisy probe then has a low train error for **little KL**, and so a **small "
            "bound**.",
            "Here a probe is really fitted and certified, on made-up rows with 512 features. Its "
            "two classes differ along one direction, which you choose.",
        ],
        "You make the spectrum steeper. The classes differ along direction 1, or else along "
        "direction 500. What happens to the bound?",
        ["It falls in both cases", "It falls for 1 and rises for 500", "It stays the same"],
        1,
        "A steep spectrum makes direction 1 wide and direction 500 narrow. Along a narrow "
        "direction, only a huge weight would lift the margins above the noise. That is not worth "
        "its price, so the noisy probe gives up: its KL falls, but its train error climbs towards "
        "that of guessing, and takes the bound with it.",
        "",
    ),
    "real-images": Step(
        "8. Real images",
        [
            "These are real features: pictures of clothes in ten classes, from Fashion-MNIST, "
            f"through the encoder DINOv2. {explain('held-out')}",
            "The prior is fitted to the directions, so we measure them on other rows than the "
            "train rows, without reading their labels.",
            "The **noisy-probe bound** is the certificate that you have just built. The **margin "
            "bound** covers the probe itself, without noise, which costs extra (step 12). The "
            "**held-out bound** just counts mistakes on test rows, and is shown for comparison.",
        ],
        "The probe has 3,840 weights, and you leave it only 300 train rows. Counting proves "
        "nothing then. What does the chain prove?",
        ["Nothing either", "An error below that of guessing", "The same as with all rows"],
        1,
        "With 300 rows the bound still beats guessing, although there are over ten weights for "
        "each row. With 100 rows, next to nothing is left of that lead.",
        "",
    ),
    "pointing": Step(
        "9. Pointing at the classes",
        [
            "So far we have **described** each class, by a weight along every direction that "
            "matters. With good features there is another way, because pictures of one class "
            "already lie close together before anyone labels them.",
            f"{explain('prior rows')} {explain('cluster')}",
            "So we can **point** at one of those rows and say: “bags are the things like this "
            "one”. The average of its cluster then serves as the class's weights. The labels only "
            "choose which rows to point at.",
            "Choosing one of *m* rows costs log(*m*) nats. This price takes the place of the KL, "
            "and gives the **cluster bound**. The probe that points needs no noise.",
        ],
        "With all train rows, describing the ten classes costs the KL of the last step. What does "
        "pointing at them cost?",
        ["Less than half as much", "About as much", "More than twice as much"],
        0,
        "A logarithm grows slowly, so even a choice among a thousand rows costs only 7 nats. The "
        "encoder has done the hard work without our labels. The catch is that this probe errs more "
        "on held-out rows than the fitted one.",
        r"""
$$
\text{price} = \sum_c \Big(\ln\binom{m}{r_c} + r_c \ln 2\Big)
\qquad
q\ln\frac qe + (1-q)\ln\frac{1-q}{1-e} \le \frac{\text{price} + \ln(2/\delta)}{n}
$$

Class $c$ points at $r_c$ of the $m$ prior rows, and the second term pays for saying how many. $q$
is this probe's train error on $n$ rows. The bound is the largest true error $e$ that meets the
inequality. Before clusters are formed, the wide directions are shrunk, so that they do not drown
the others.
""",
    ),
    "summary": Step(
        "10. Summary",
        [
            "Linear probing works because a good encoder puts its variance, **and the labels**, "
            "into few directions.",
            "1. The other directions need no weight, and noise in them does little harm.\n"
            "2. So the posterior can stay close to the prior there. The noisy probe gets a low "
            "train error for little KL.\n"
            "3. A small KL per row proves that it cannot do much worse on new rows.\n"
            "4. The margin bound carries that proof over to the probe without noise.",
            "Where the classes are clusters already, pointing at them can cost fewer nats still.",
        ],
        "The encoder MAE-B has a far smaller d_eff on the same images. Is its bound smaller too?",
        ["Yes", "No"],
        1,
        "d_eff reads no label, so it cannot tell whether the top directions separate the classes. "
        "Almost all of MAE-B's spectrum lies in its mean row, which tells no classes apart. The "
        "Spectrum page shows which directions do.",
        "",
    ),
    "flaw-in-the-formula": Step(
        "11. The flaw in the paper's formula",
        [
            "The paper “Why Linear Probing Works” tells this story with a formula of its own. "
            + explain("paper formula"),
            f"It has three main parts. {explain('L', 'Φ', 'T')}",
            "To test it, we give random rows random labels, which no probe can learn.",
        ],
        "With 100 classes, what must a valid bound say?",
        ["At least 0.99", "About one half", "About the train error"],
        0,
        "Any probe then errs on 99% of new rows, yet the paper formula promises a lower error. "
        "Each class has weights of its own, which cost KL. The formula averages these costs "
        "where it must add them up. That is why we never call it a certificate.",
        r"""
$$
L + \sqrt{\frac{d_\text{eff}\,\Phi + T + \ln(2k\sqrt n/\delta)}{2(n-1)}}
$$

There are $k$ classes and $n$ train rows. $\Phi$ adds up each direction's squared weights over its
eigenvalue, and divides by $k\,d_\text{eff}$. We know the paper only through a summary, and this is
that summary's formula.
""",
    ),
    "back-to-the-probe": Step(
        "12. Back to the probe itself (extra)",
        [
            "You will use the probe without its noise. To bound that one, call a row *unsafe* if "
            "its noisy margin is below a safety margin θ, counted in standard deviations of the "
            "noise. PAC-Bayes bounds the chance of an unsafe row, just as it did the error.",
            "Noise lowers a margin as often as it raises it. So at θ = 0, a mistake of the probe "
            "itself is unsafe at least half of the time. Its true error is therefore at most that "
            "chance times a factor of 2.",
        ],
        "You ask for a larger safety margin θ. What happens to the factor?",
        ["It falls towards 1", "It stays at 2", "It rises"],
        0,
        "A mistake is now almost always unsafe. The price is that right answers with a small "
        "margin count as unsafe too. The margin bound takes the best θ.",
        r"""
$$
\text{error of the probe} \le \text{chance of an unsafe row} \,/\, N(\theta)
$$

$N$ is the distribution function of the standard normal distribution.
""",
    ),
    "confidence": Step(
        "13. What confidence means (extra)",
        [
            "Repeat a whole experiment on new rows, and each time you get another certificate. On "
            "average, at most a share δ of them may fall below the true error.",
            "These rows are made up, so we know the true error and can count the failures.",
        ],
        "You raise δ to 0.5. What does the held-out bound do?",
        ["It falls, and fails more often", "It rises, and fails less often", "It stays the same"],
        0,
        "A lower confidence buys a lower bound. The margin bound has so much slack that it holds "
        "even then.",
        r"""
$$
\Pr\big[\,\text{certificate} < \text{true error}\,\big] \le \delta
$$

The chance is over the draw of the rows.
""",
    ),
}

# The keys and the titles that earlier releases put into links.
FORMER_KEYS = {
    "1 Counting": "puzzle",
    "2 d_eff": "few-directions",
    "3 Clouds": "price-of-learning",
    "4 Water": "water-filling",
    "6 kl inversion": "kl-to-bound",
    "real": "real-images",
    "8 Where it breaks": "flaw-in-the-formula",
    "5 Margins": "back-to-the-probe",
    "7 Confidence": "confidence",
    "9. Summary": "summary",
    "10. The flaw in the paper's formula": "flaw-in-the-formula",
    "11. Back to the probe itself (extra)": "back-to-the-probe",
    "12. What confidence means (extra)": "confidence",
}
