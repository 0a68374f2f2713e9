import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz.data.head import Head
from specviz.data.load import from_arrays
from specviz.studies import codec
from specviz.studies.budget import label_budget
from specviz.studies.cache import ResultCache, code_digest
from specviz.studies.workbench import Workbench
from tests.helpers import ROOT, blobs


def test_a_result_comes_back_from_disk_whole(tmp_path):
    features, settings = (
        from_arrays(*blobs(300)),
        specviz.Settings(cross_validate=True, center=True),
    )
    first = Workbench(features, ResultCache(tmp_path)).analysis(settings)
    later = ResultCache(tmp_path)
    assert Workbench(features, later).analysis(settings).to_dict() == first.to_dict()
    assert later.computed == 0


def test_a_damaged_file_is_computed_again(tmp_path):
    ResultCache(tmp_path).get("key", lambda: 1)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:40])
    assert ResultCache(tmp_path).get("key", lambda: 2) == 2


def test_one_changed_cell_of_a_large_array_changes_the_digest():
    features = from_arrays(*blobs(3000, 200))
    changed = features.features.copy()
    changed[1777, 123] += 1e-3
    assert replace(features, features=changed).digest != features.digest
    assert replace(features, labels=features.labels[::-1]).digest != features.digest
    assert replace(features, name="renamed").digest == features.digest


def test_twenty_askers_compute_once():
    cache, all_asking = ResultCache(), threading.Barrier(20)
    features = from_arrays(*blobs(300))

    def ask(_):
        all_asking.wait()
        return Workbench(features, cache).analysis(specviz.Settings())

    with ThreadPoolExecutor(20) as pool:
        assert len({id(result) for result in pool.map(ask, range(20))}) == 1
    assert cache.computed == 2  # the analysis, and its search for clusters


def test_memory_and_disk_are_bounded(tmp_path):
    cache = ResultCache(tmp_path, memory_bytes=300_000, disk_bytes=500_000)
    for key in range(20):
        cache.get(key, lambda: np.zeros(10_000))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 500_000
    assert cache.get(19, lambda: None).shape == (10_000,)
    assert cache.get(0, lambda: "anew") == "anew"


def test_a_private_result_is_not_written(tmp_path):
    Workbench(from_arrays(*blobs(300)), ResultCache(tmp_path), on_disk=False).analysis(
        specviz.Settings()
    )
    assert list(tmp_path.iterdir()) == []


def test_only_our_own_dataclasses_are_rebuilt(tmp_path):
    tree = {"class": ["pathlib", "Path"], "fields": {}}
    np.savez(tmp_path / "x.npz", tree=np.array(json.dumps(tree)))
    with pytest.raises(ValueError, match="not a result of specviz"):
        codec.restore(tmp_path / "x.npz")


def test_a_change_in_any_folder_of_the_package_changes_every_key(tmp_path):
    copy = shutil.copytree(ROOT / "specviz", tmp_path / "specviz")
    digests = [code_digest.__wrapped__(copy)]
    assert digests == [code_digest()]
    for source in copy.rglob("__init__.py"):
        source.write_bytes(source.read_bytes() + b"# changed")
        digests.append(code_digest.__wrapped__(copy))
    assert len(set(digests)) == len(digests) > 10


def test_the_results_of_studies_come_back_from_disk_too(tmp_path):
    features, settings = from_arrays(*blobs(200, 8, 2)), specviz.Settings()
    first = label_budget(Workbench(features, ResultCache(tmp_path)), settings)
    later = ResultCache(tmp_path)
    assert repr(label_budget(Workbench(features, later), settings)) == repr(first)
    assert later.computed == 0


def test_keys_that_print_alike_are_told_apart():
    long = np.zeros(5000)
    changed = long.copy()
    changed[2500] = 1
    assert repr(long) == repr(changed)
    keys = [long, changed, long + 1e-12, long.reshape(50, 100), long.astype(int)]
    keys += [Head("digest", long, long), Head("digest", changed, long)]
    keys += [1, "1", True, None, (1,), [1], {1: 2}, {"1": 2}, ("a", "b"), ("a, b",)]
    cache = ResultCache()
    for place, key in enumerate(keys):
        assert cache.get(("of", key), lambda place=place: place) == place
    assert cache.get(("of", changed.copy()), lambda: "anew") == 1


def test_a_key_that_cannot_be_spelt_out_is_refused():
    with pytest.raises(TypeError, match="cannot be part of a key"):
        ResultCache().get(object(), lambda: 1)
