"""Links to the dashboard of a release keep opening the same view."""

from urllib.parse import parse_qs, urlsplit

import pytest

from specviz.ui.navigation import PAGES
from tests.ui.driving import SYNTHETIC, visit

# Each link with the values that its controls must take. None of them is a default.
LINKS = {
    "overview?C=10&cv=true&center=true&on_bound=true&delta=0.01&beta=0.5&top=10": {
        "C": 10,
        "cv": True,
        "center": True,
        "on_bound": True,
        "delta": 0.01,
        "beta": 0.5,
        "top": 10,
    },
    "overview?prior_share=0.3&seed=4&figures=PNG&statements=true&formulas=true": {
        "prior_share": 0.3,
        "seed": 4,
        "figures": "PNG",
        "statements": True,
        "formulas": True,
    },
    "overview?syn_alpha=2&syn_separation=1&syn_label_noise=0.1&syn_seed=2": {
        "set": "Synthetic",
        "syn_n": 500,
        "syn_d": 16,
        "syn_k": 3,
        "syn_alpha": 2,
        "syn_separation": 1,
        "syn_label_noise": 0.1,
        "syn_seed": 2,
    },
    "features?tab=Upload": {"tab": "Upload"},
    "spectrum?set=Raw pixels&with=ResNet-18": {"set": "Raw pixels", "with": ["ResNet-18"]},
    "spectrum?with_own=Raw pixels&moment=centred&ranks=2&ranks=8&tab=d_eff against rows": {
        "with_own": ["Raw pixels"],
        "moment": "centred",
        "ranks": (2, 8),
        "tab": "d_eff against rows",
    },
    "water_filling?shape=0.75&paper_T=true&sigma2=10&eps=0.5": {
        "shape": "0.75",
        "sigma2": 10,
        "eps": 0.5,
    },
    "complexity?formulas=true": {"formulas": True},
    "compare?tab=All scores&labels=100&values=true": {"labels": "100", "values": True},
    "compare?tab=Choosing C": {"tab": "Choosing C"},
    "compare?tab=The paper's claims": {"tab": "The paper's claims"},
    "compare?tab=The paper's table": {"tab": "The paper's table"},
    "ablations?ablate-isotropic=true&ablate-hard-pca=true&ablate-no-l2=true": {
        "ablate-isotropic": True,
        "ablate-hard-pca": True,
        "ablate-no-l2": True,
    },
    "ablations?ablate-top-r=true&r=10&ablate-no-water-filling=true&ablate-center=true": {
        "r": 10,
        "ablate-no-water-filling": True,
        "ablate-center": True,
    },
    "ablations?tab=The paper's five rows, measured here": {
        "tab": "The paper's five rows, measured here"
    },
    "debugger?certificate=deployed_gap&tab=Directions, classes, rows&class=2": {
        "certificate": "deployed_gap",
        "class": "2",
    },
    "debugger?certificate=randomized&tab=Label budget&target=0.3": {
        "certificate": "randomized",
        "target": 0.3,
    },
    "debugger?tab=Remedies": {"tab": "Remedies"},
    "shift?set=DINOv2-S&targets=DINOv2-S, blur&tab=Principal angles": {
        "targets": ["DINOv2-S, blur"],
        "tab": "Principal angles",
    },
    "learn?width=16": {"width": 16},
    "learn?step=2 d_eff&decay=2": {"decay": 2},
    "learn?step=3 Clouds&move=2&squeeze=10": {"move": 2, "squeeze": 10},
    "learn?step=4 Water&level=0.1": {"level": 0.1},
    "learn?step=5 Margins&theta=1": {"theta": 1},
    "learn?step=6 kl inversion&loss=0.2": {"loss": 0.2},
    "learn?step=7 Confidence&risk=0.2&draws=20": {"risk": 0.2, "draws": 20},
    "learn?step=8 Where it breaks&noise_classes=5&noise_seed=3": {
        "noise_classes": 5,
        "noise_seed": 3,
    },
}
# Added by the second release.
LINKS |= {
    "overview?tune=true&balanced=true&repeats=keep&device=cpu": {
        "tune": True,
        "balanced": True,
        "repeats": "keep",
        "device": "cpu",
    },
    "overview?intercept=true&classes=true&true=1&taken_for=2": {
        "intercept": True,
        "classes": True,
        "true": "1",
        "taken_for": "2",
    },
    "features?tab=Library&provenance=true": {"provenance": True},
    "features?tab=Open a path": {"tab": "Open a path"},
    "features?tab=Extract from images": {"tab": "Extract from images"},
    "spectrum?direction=3&tab=Cumulative variance": {"direction": 3, "tab": "Cumulative variance"},
    "spectrum?tab=Centred or not": {"tab": "Centred or not"},
    "complexity?direction=3&tab=What it is made of": {"direction": 3, "tab": "What it is made of"},
    "complexity?tab=Table": {"tab": "Table"},
    "ablations?tab=Before and after": {"tab": "Before and after"},
    "compare?tab=By S&bounds=true": {"bounds": True},
    "compare?tab=All scores&judge=paper's probe": {"judge": "paper's probe"},
    "compare?tab=Few labels": {"tab": "Few labels"},
    "compare?tab=In order&order=by name": {"tab": "In order", "order": "by name"},
    "compare?set=Raw pixels&with=ResNet-18&cost=width&tab=Two encoders"
    "&one=Raw pixels&other=ResNet-18": {
        "cost": "width",
        "tab": "Two encoders",
        "one": "Raw pixels",
        "other": "ResNet-18",
    },
    "debugger?certificate=drawn": {"certificate": "drawn"},
    "shift?set=DINOv2-S&targets=DINOv2-S, blur&tab=Spectra": {"tab": "Spectra"},
    "shift?set=DINOv2-S&targets=DINOv2-S, blur&tab=Does the shift predict trouble?": {
        "tab": "Does the shift predict trouble?"
    },
    "learn?step=noise&shake=1": {"step": "noise", "shake": 1},
    "learn?step=5. Water-filling&even=true": {"step": "4 Water", "even": True},
    "learn?step=6 kl inversion&nats=50&rows=500": {"nats": 50, "rows": 500},
    "learn?step=chain&steepness=1&home=10": {"step": "chain", "steepness": 1, "home": 10},
    "learn?step=real&train_rows=100": {"step": "real", "train_rows": 100},
    "learn?step=summary": {"step": "summary"},
}
# The same steps under today's keys. A link shows a step's title, so no address has changed.
RENAMED = {"4 Water": "water-filling", "real": "real-images"}


def test_every_released_page_is_still_there():
    released = {urlsplit(link).path for link in LINKS}
    assert len(released) == 10 and released <= PAGES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_a_link_sets_its_controls(link, monkeypatch):
    monkeypatch.setenv("SPECVIZ_READ_ONLY", "0")
    address = urlsplit(link)
    app = visit(address.path, **SYNTHETIC | parse_qs(address.query))
    assert not app.error
    expected = dict(LINKS[link])
    if "step" in expected:
        expected["step"] = RENAMED.get(expected["step"], expected["step"])
    assert {key: app.session_state[key] for key in expected} == expected
