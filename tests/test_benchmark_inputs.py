"""What the benchmarks need from outside the working tree."""

from benchmarks import first_release
from benchmarks.measure import hundred_classes_beside


def test_a_copy_without_its_history_says_what_is_not_measured(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(first_release, "REPOSITORY", tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert first_release.unpacked(tmp_path) is None
    assert "against a828a66: not measured" in capsys.readouterr().out


def test_only_a_folder_named_for_a_hundred_classes_is_taken_for_them(tmp_path):
    ten, hundred, own = (tmp_path / name for name in ("cifar10-vit", "cifar100-vit", "own"))
    ten.mkdir()
    own.mkdir()
    assert hundred_classes_beside(ten) is None
    hundred.mkdir()
    assert hundred_classes_beside(ten) == hundred_classes_beside(hundred) == hundred
    assert hundred_classes_beside(own) is None
