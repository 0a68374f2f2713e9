"""Tiny copies of the benchmarks, laid out as they are downloaded.

Each image has one grey of its own. `lay_out` gives the class and the split behind each grey.
"""

import json
import pickle
import struct

import numpy as np
import torch
from PIL import Image
from scipy.io import savemat
from torchvision import datasets

EACH = 4  # images of a class in a split


class Copy:
    def __init__(self, root):
        self.root = root
        self.truth = {}

    def rows(self, classes, is_test):
        for label, name in enumerate(classes):
            for _ in range(EACH):
                grey = 10 + 4 * len(self.truth)
                self.truth[grey] = name, is_test
                yield grey, label

    def path(self, name):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        return self.root / name

    def image(self, name, grey):
        Image.new("RGB", (16, 16), (grey,) * 3).save(self.path(name), "JPEG", quality=100)

    def lines(self, name, lines):
        self.path(name).write_text("".join(f"{line}\n" for line in lines))


def cifar(copy, reader, key):
    classes = ["truck", "frog"]
    for name, _ in reader.train_list + reader.test_list:
        greys, labels = zip(*copy.rows(classes, name.startswith("test")), strict=True)
        pixels = np.repeat(np.array(greys, np.uint8)[:, None], 3072, axis=1)
        batch = {"data": pixels, key: list(labels)}
        copy.path(f"{reader.base_folder}/{name}").write_bytes(pickle.dumps(batch))
    meta = copy.path(f"{reader.base_folder}/{reader.meta['filename']}")
    meta.write_bytes(pickle.dumps({reader.meta["key"]: classes}))


def mnist(copy, name, classes):
    for split in ("train", "t10k"):
        greys, labels = zip(*copy.rows(classes, split == "t10k"), strict=True)
        pixels = b"".join(bytes([grey]) * 784 for grey in greys)
        head = struct.pack(">4I", 0x803, len(greys), 28, 28)
        copy.path(f"{name}/raw/{split}-images-idx3-ubyte").write_bytes(head + pixels)
        head = struct.pack(">2I", 0x801, len(greys))
        copy.path(f"{name}/raw/{split}-labels-idx1-ubyte").write_bytes(head + bytes(labels))


def dtd(copy):
    classes = ["woven", "banded"]
    for split in ("train", "val", "test"):
        names = {
            grey: f"{classes[at]}/{grey}.jpg" for grey, at in copy.rows(classes, split == "test")
        }
        for grey, name in names.items():
            copy.image(f"dtd/dtd/images/{name}", grey)
        copy.lines(f"dtd/dtd/labels/{split}1.txt", names.values())


def eurosat(copy):
    classes = ["River", "Forest"]
    for grey, at in copy.rows(classes, False):
        copy.image(f"eurosat/2750/{classes[at]}/{classes[at]}_{grey}.jpg", grey)


def aircraft(copy):
    classes = ["F/A-18", "Cessna 172"]
    data = "fgvc-aircraft-2013b/data"
    copy.lines(f"{data}/variants.txt", classes)
    for split in ("trainval", "test"):
        rows = list(copy.rows(classes, split == "test"))
        for grey, _ in rows:
            copy.image(f"{data}/images/{grey:07}.jpg", grey)
        lines = [f"{grey:07} {classes[at]}" for grey, at in rows]
        copy.lines(f"{data}/images_variant_{split}.txt", lines)


def flowers(copy):
    labels = []
    numbers = {"trnid": [], "valid": [], "tstid": []}
    for split, own in numbers.items():
        for grey, at in copy.rows(["pink primrose", "hard-leaved pocket orchid"], split == "tstid"):
            labels.append(at + 1)
            own.append(len(labels))
            copy.image(f"flowers-102/jpg/image_{len(labels):05}.jpg", grey)
    savemat(copy.path("flowers-102/imagelabels.mat"), {"labels": labels})
    savemat(copy.path("flowers-102/setid.mat"), numbers)


def food(copy):
    classes = ["waffles", "apple_pie"]
    for split in ("train", "test"):
        listed = {name: [] for name in classes}
        for grey, at in copy.rows(classes, split == "test"):
            listed[classes[at]].append(f"{classes[at]}/{grey}")
            copy.image(f"food-101/images/{classes[at]}/{grey}.jpg", grey)
        copy.path(f"food-101/meta/{split}.json").write_text(json.dumps(listed))


def imagenet(copy):
    synonyms = {
        "n01440764": ("tench", "Tinca tinca"),
        "n02012849": ("crane",),
        "n03126707": ("crane",),
        "n03710637": ("maillot",),
        "n03710721": ("maillot", "tank suit"),
    }
    classes = ["tench", *(f"{own[0]} ({wnid})" for wnid, own in list(synonyms.items())[1:])]
    torch.save((synonyms, []), copy.path("meta.bin"))
    for split in ("train", "val"):
        for grey, at in copy.rows(classes, split == "val"):
            copy.image(f"{split}/{list(synonyms)[at]}/{grey}.JPEG", grey)


def pets(copy):
    stems = ["Abyssinian", "american_bulldog"]
    for split in ("trainval", "test"):
        rows = list(copy.rows(["Abyssinian", "American Bulldog"], split == "test"))
        for grey, at in rows:
            copy.image(f"oxford-iiit-pet/images/{stems[at]}_{grey}.jpg", grey)
            copy.image(f"oxford-iiit-pet/annotations/trimaps/{stems[at]}_{grey}.png", 1)
        lines = [f"{stems[at]}_{grey} {at + 1} {at + 1} 1" for grey, at in rows]
        copy.lines(f"oxford-iiit-pet/annotations/{split}.txt", lines)


def cars(copy):
    classes = ["Volvo 240 Sedan 1993", "Ram C/V Cargo Van Minivan 2012"]
    meta = {"class_names": np.array(classes, object)}
    savemat(copy.path("stanford_cars/devkit/cars_meta.mat"), meta)
    lists = {"train": "devkit/cars_train_annos.mat", "test": "cars_test_annos_withlabels.mat"}
    for split, file in lists.items():
        rows = []
        for number, (grey, at) in enumerate(copy.rows(classes, split == "test"), 1):
            copy.image(f"stanford_cars/cars_{split}/{number:05}.jpg", grey)
            rows.append((at + 1, f"{number:05}.jpg"))
        annotations = np.array(rows, [("class", object), ("fname", object)])
        savemat(copy.path(f"stanford_cars/{file}"), {"annotations": annotations})


def sun(copy):
    classes = ["abbey", "church/indoor"]
    copy.lines("SUN397/ClassName.txt", [f"/{name[0]}/{name}" for name in classes])
    for grey, at in copy.rows(classes, False):
        copy.image(f"SUN397/{classes[at][0]}/{classes[at]}/sun_{grey}.jpg", grey)


LAYOUTS = {
    "CIFAR10": lambda copy: cifar(copy, datasets.CIFAR10, "labels"),
    "CIFAR100": lambda copy: cifar(copy, datasets.CIFAR100, "fine_labels"),
    "DTD": dtd,
    "EuroSAT": eurosat,
    "FashionMNIST": lambda copy: mnist(copy, "FashionMNIST", ["T-shirt/top", "Trouser"]),
    "FGVCAircraft": aircraft,
    "Flowers102": flowers,
    "Food101": food,
    "ImageNet": imagenet,
    "MNIST": lambda copy: mnist(copy, "MNIST", ["0 - zero", "1 - one"]),
    "OxfordIIITPet": pets,
    "StanfordCars": cars,
    "SUN397": sun,
}


def lay_out(name, root):
    copy = Copy(root)
    LAYOUTS[name](copy)
    return copy.truth
