"""Starting extractions from the dashboard, and watching them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from specviz.data import library
from specviz.data.benchmarks import BENCHMARKS, PREFIX, names_a_benchmark
from specviz.data.folders import ALL_LEVELS
from specviz.errors import InputError
from specviz.extract import jobs
from specviz.extract.overrides import NORMALISATIONS
from specviz.extract.presets import PIXELS, PRESETS
from specviz.extract.request import ENCODER_POOLINGS, TABLE_CHOICES, Request, several
from specviz.text import listed, named, option
from specviz.ui import add_features, catalog, navigation, review, sidebar, wording
from specviz.ui.shell import explained


def form() -> None:
    source = _source_controls()
    found = st.container()
    with st.expander("To read the images otherwise"):
        reading = _reading_controls()
    if source["images"]:
        with found, explained(stop=False):
            _preview(Request(model="", out="", **source, **reading))
    with st.form("extract", border=False):
        left, right = st.columns(2)
        models = left.multiselect(
            "Encoders",
            [*PRESETS, PIXELS],
            accept_new_options=True,
            placeholder="one, or several to compare",
            help="Presets, or type any timm name or hf:OWNER/MODEL.",
        )
        name = right.text_input("Name", placeholder="folder and encoder", max_chars=80)
        update = st.checkbox(
            "Update the set of this name",
            help="Encodes only new and changed images, and follows moved and removed ones.",
        )
        fast = st.checkbox(
            "Use bfloat16 for speed",
            help="The fast mode, for a CPU that has bfloat16. The features then differ slightly.",
        )
        with st.expander("Checkpoints, layers, size, device"):
            weights = st.text_area(
                "Checkpoints, one path a line", placeholder="download the weights"
            )
            left, right = st.columns(2)
            running: dict[str, Any] = {
                "weights_key": left.text_input(
                    "Backbone in a checkpoint", placeholder="the only one"
                ).strip()
                or None,
                "layers": right.text_input("Layers", placeholder="the last; or all, or names")
                .replace(",", " ")
                .split(),
                "size": right.number_input(
                    "Size in pixels", 8, 4096, None, placeholder="the encoder's"
                ),
                "pooling": left.selectbox(
                    "Pooling", ENCODER_POOLINGS, None, placeholder="the encoder's"
                ),
                "normalise": left.selectbox(
                    "Normalisation",
                    NORMALISATIONS,
                    None,
                    placeholder="the encoder's",
                    accept_new_options=True,
                    help="How the pixels were normalised in training. DINO, MAE and MoCo use "
                    "imagenet. You can also type a mean and a standard deviation, as in 0.5/0.25.",
                ),
                "device": right.text_input("Device", "auto"),
                "model_option": _lines(
                    st.text_area(
                        "Model options, one a line",
                        placeholder="none; or such as num_heads=12",
                        help="Settings in which your network differs from the encoder above.",
                    )
                ),
            }
        submitted = st.form_submit_button("Extract", type="primary")
    if submitted:
        with explained(stop=False):
            if not source["images"]:
                raise InputError("Give the path of the images.")
            if not models:
                raise InputError("Choose an encoder.")
            files = list(filter(None, map(_path, weights.splitlines())))
            first = Request(
                model="", out="", weights=next(iter(files), None), **source, **reading, **running
            )
            first = replace(first, update=update, fast=fast)
            stem = first.benchmark.name if first.benchmark else Path(first.images).stem
            with st.spinner("Listing the images"):
                first.find_images()
                for each in several(first, models, files):
                    own = each.name or ("" if name.strip() else each.model.rpartition("/")[2])
                    _start(each, f"{name.strip() or stem} {own}".strip())


def _source_controls() -> dict[str, Any]:
    names = listed([benchmark.name for benchmark in BENCHMARKS])
    images = st.text_input(
        "Images",
        placeholder=f"a folder, a zip or an IDX file on this machine, or {PREFIX}NAME",
        help=f"A benchmark opens by name, as in {PREFIX}Flowers102. The names are {names}.",
    ).strip()
    if not names_a_benchmark(images):
        return {"images": _path(images)}
    root = st.text_input(
        "Root folder", placeholder="the folder that holds it, as torchvision takes it"
    )
    return {"images": images, "root": _path(root)}


def _preview(request: Request) -> None:
    if request.benchmark and not request.benchmark.by_hand:
        _download_button(request)
    stamp = library.stamp_of(request.inputs)
    review.of_images(review.kept("images", (request, stamp), request.find_images))


def _download_button(request: Request) -> None:
    """A button and no tick, so that typing another root fetches nothing, and nor does any job."""
    meaning = "Lets torchvision fetch the benchmark into the root folder, unless it is there."
    if st.button("Download the benchmark", help=meaning):
        with st.spinner("Downloading", show_time=True):
            replace(request, download=True).find_images()


def _start(request: Request, name: str) -> None:
    earlier = [(job, job.order) for job in jobs.all_jobs() if job.status().is_active or job.sets()]
    wanted = library.folder_for(name).name
    is_taken = wanted in library.names()
    job = jobs.start(request, name)
    if (job, job.order) in earlier:
        unchanged = " is already listed below, and its files have not changed since."
        st.info(wording.markdown(named(job.name) + unchanged))
    elif is_taken and not request.update:
        st.info(
            wording.markdown(
                named(wanted)
                + " stays as it is, and the new set is "
                + named(job.name)
                + ". If it is of the same images and encoder, you can bring it up to date instead ("
                + option("update", True)
                + ")."
            )
        )


def _reading_controls() -> dict[str, Any]:
    left, middle, right = st.columns(3)
    labels = left.text_input("Table of file names and labels", placeholder="class folders")
    names = middle.text_input("File of class names", placeholder="none")
    level = right.selectbox(
        "Class level",
        ("1", "2", "3", ALL_LEVELS),
        None,
        placeholder="work it out",
        help="Which of nested folders is the class.",
    )
    deep = "For images of more than 8 bits."
    black = left.number_input("Black level", value=None, placeholder="work it out", help=deep)
    white = middle.number_input("White level", value=None, placeholder="work it out", help=deep)
    limit = right.number_input("At most this many images", 1, value=None, placeholder="all")
    test = left.text_input("List of the test files", placeholder="split folders, or at random")
    return {
        "labels": _path(labels),
        "test": _path(test),
        "class_names": _path(names),
        "class_level": level,
        "pixel_range": None if white is None else [black or 0, white],
        "limit": limit,
        **(review.choices("images", {}, TABLE_CHOICES) if labels.strip() else {}),
    }


def job_list() -> None:
    """Jobs belong to the machine, not to the page, so they show again after a reload."""
    active = {job: job.status().is_active for job in jobs.all_jobs()}

    @st.fragment(run_every=1 if any(active.values()) else None)
    def watch() -> None:
        statuses = {job: job.status() for job in jobs.all_jobs()}
        if {job: status.is_active for job, status in statuses.items()} != active:
            st.rerun()  # the sidebar's list or choice may have changed too
        for job, status in statuses.items():
            _card(job, status)

    watch()
    titles = [catalog.library_title(name) for job in active for name in job.sets()]
    if len(titles) > 1:
        picks = {sidebar.SET_KEY: titles[0], "with_own": titles[1:]}
        label = f"Compare these {len(titles)} sets"
        if st.button(label, type="primary", on_click=lambda: st.session_state.update(picks)):
            st.switch_page(navigation.page("compare"))


def _card(job: jobs.Job, status: jobs.Status) -> None:
    with st.container(border=True):
        st.markdown(f"**{wording.markdown(job.name)}**: {status.state}")
        if status.state != "done":
            share = status.done / status.total if status.total else float(status.share)
            st.progress(share, _progress_text(status))
        if status.message:
            st.error(wording.markdown(status.message))
        if status.summary:
            st.markdown(wording.markdown(status.summary))
        if status.notes:
            st.markdown("\n".join(f"- {wording.markdown(note)}" for note in status.notes))
        row = st.container(horizontal=True)
        if status.is_active:
            row.button("Cancel", key=f"_stop_{job.name}", on_click=job.cancel)
        elif status.state == "done":
            row.button("Use it", key=f"_use_{job.name}", on_click=_use, args=(job,), type="primary")
        else:
            row.button("Resume", key=f"_resume_{job.name}", on_click=job.launch, type="primary")
            row.button("Discard", key=f"_discard_{job.name}", on_click=job.discard)


def _use(job: jobs.Job) -> None:
    if names := job.sets():
        add_features.use(catalog.library_title(names[-1]))
    job.discard()


def _progress_text(status: jobs.Status) -> str:
    if not status.total:
        return (status.stage or "Starting") if status.is_active else "No image was encoded yet"
    text = f"{status.done:,} of {status.total:,} images"
    if not status.is_active or status.seconds_left is None:
        return text
    minutes, seconds = divmod(round(status.seconds_left), 60)
    return f"{text}, about {f'{minutes} min ' if minutes else ''}{seconds} s left"


def _lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _path(text: str) -> str | None:
    return str(Path(text.strip()).expanduser().absolute()) if text.strip() else None
