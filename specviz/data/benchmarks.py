"""The benchmarks that open by name, as torchvision:NAME, and the names of their splits."""

from dataclasses import dataclass

from specviz.errors import InputError
from specviz.text import listed, option

PREFIX = "torchvision:"


@dataclass(frozen=True)
class Benchmark:
    name: str  # of torchvision's reader
    folder: str  # where that reader looks, inside the root
    train: tuple[str, ...] = ()
    test: str = ""  # none, if the reader knows no split
    is_packed: bool = False  # its images are arrays, and no files of their own
    needs: tuple[str, ...] = ()  # in its folder, to say what lacks where the reader does not
    count: int | None = None  # of all its images, where no list or checksum shows a loss
    by_hand: str = ""  # how to get it, if torchvision cannot


_IDX_FILES = (
    "raw/train-images-idx3-ubyte",
    "raw/train-labels-idx1-ubyte",
    "raw/t10k-images-idx3-ubyte",
    "raw/t10k-labels-idx1-ubyte",
)
_BATCHES = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch", "batches.meta")

BENCHMARKS = (
    Benchmark("CIFAR10", "cifar-10-batches-py", ("train",), "test", True, _BATCHES),
    Benchmark("CIFAR100", "cifar-100-python", ("train",), "test", True, ("train", "test", "meta")),
    Benchmark("DTD", "dtd", ("train", "val"), "test", needs=("dtd",)),
    Benchmark("EuroSAT", "eurosat", needs=("2750",), count=27_000),
    Benchmark("FashionMNIST", "FashionMNIST", ("train",), "test", True, _IDX_FILES),
    Benchmark("FGVCAircraft", "fgvc-aircraft-2013b", ("trainval",), "test"),
    Benchmark(
        "Flowers102",
        "flowers-102",
        ("train", "val"),
        "test",
        needs=("jpg", "imagelabels.mat", "setid.mat"),
    ),
    Benchmark("Food101", "food-101", ("train",), "test", needs=("images", "meta")),
    Benchmark(
        "ImageNet",
        "",
        ("train",),
        "val",
        count=1_331_167,
        by_hand="Get ILSVRC2012_devkit_t12.tar.gz, ILSVRC2012_img_train.tar and "
        "ILSVRC2012_img_val.tar from image-net.org, and put them in the root. Folders train and "
        "val, with a folder for each class, can stand for the last two.",
    ),
    Benchmark("MNIST", "MNIST", ("train",), "test", True, _IDX_FILES),
    Benchmark(
        "OxfordIIITPet", "oxford-iiit-pet", ("trainval",), "test", needs=("images", "annotations")
    ),
    Benchmark(
        "StanfordCars",
        "stanford_cars",
        ("train",),
        "test",
        needs=(
            "cars_train",
            "cars_test",
            "cars_test_annos_withlabels.mat",
            "devkit/cars_train_annos.mat",
            "devkit/cars_meta.mat",
        ),
        by_hand="Get a copy, and put its cars_train, cars_test, devkit and "
        "cars_test_annos_withlabels.mat in a folder stanford_cars in the root.",
    ),
    Benchmark("SUN397", "SUN397", count=108_754),
)


def names_a_benchmark(images: str) -> bool:
    return images.lower().startswith(PREFIX)


def benchmark_named(images: str) -> Benchmark | None:
    """None if `images` is a path. Letter case and hyphens do not matter, as in cifar-10."""
    if not names_a_benchmark(images):
        return None
    name = images[len(PREFIX) :]
    for benchmark in BENCHMARKS:
        if benchmark.name.lower() == name.lower().replace("-", ""):
            return benchmark
    raise InputError(
        f"specviz knows no benchmark {name!r}. It knows "
        + listed([benchmark.name for benchmark in BENCHMARKS])
        + ". Give any other as a folder, with a table if its labels are in one ("
        + option("labels")
        + ")."
    )


def check_root(benchmark: Benchmark | None, root: object, download: bool) -> None:
    """A benchmark needs a root, and other input takes none."""
    if benchmark and not root:
        raise InputError(
            f"Name the folder that holds {benchmark.name}, or that is to hold it ("
            + option("root")
            + ")."
        )
    if not benchmark and (root is not None or download):
        given = option("download") if root is None else option("root")
        raise InputError(
            f"Only a benchmark, named as in {PREFIX}Flowers102, has a root or can be downloaded. "
            "Leave this out (" + given + ")."
        )
