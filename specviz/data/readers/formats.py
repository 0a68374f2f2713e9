"""The one table of formats: how each is recognised, and what reads it or converts it."""

import importlib
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from specviz.data.readers import conversions
from specviz.data.readers.columns import column_entry
from specviz.data.readers.conversions import FAISS, PANDAS, SPARSE
from specviz.data.readers.entry import Entries, refuse_pickle
from specviz.errors import InputError


class NoArrays(InputError):
    """There is nothing to read as features, though there may be images."""


@dataclass(frozen=True)
class Format:
    name: str
    start: bytes  # a pattern for the file's first bytes
    reader: str = ""  # module:function, imported only when a file needs it
    advice: str | Callable[[Path], str] = ""  # for a format that is not read
    member: str = ""  # for a zip, a pattern for the name of a member


def _python(code: str) -> Callable[[Path], str]:
    return lambda path: conversions.in_python(code, path.name)


def _shell(command: str) -> Callable[[Path], str]:
    return lambda path: conversions.in_shell(command, path.name)


_ZIP = rb"PK\x03\x04"
_BOM = rb"(\xef\xbb\xbf)?"
_SVM_LABEL = rb"[-+\d.,]+( qid:\d+)?"
_SVM_PAIR = rb"[ \t]+\d+:[-+\d.eE]+"
_IMAGES = "To get features from images, use specviz extract."
FORMATS = (
    Format(".npy", rb"\x93NUMPY", "numpy_files:read_npy"),
    Format("safetensors", rb".{4}\0{4}\{", "safetensors_files:read_safetensors"),
    Format("HDF5", rb"(.{512})?\x89HDF\r\n", "hdf5_files:read_hdf5"),
    Format("MATLAB", rb"MATLAB 5", "library_files:read_matlab"),
    Format("Parquet", rb"PAR1", "arrow_files:read_parquet"),
    Format("Arrow", rb"ARROW1|\xff{4}", "arrow_files:read_arrow"),
    Format("torch", _ZIP, "torch_files:read_torch", member=r".*data\.pkl"),
    Format("torch", rb"\x80.{,16}\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19", "torch_files:read_torch"),
    Format(
        "a sparse matrix of SciPy",
        _ZIP,
        "",
        _python(SPARSE.format("sparse.load_npz(f)")),
        r"format\.npy",
    ),
    Format(".npz", _ZIP, "numpy_files:read_npz", member=r".*\.npy"),
    Format("a spreadsheet", _ZIP, "", "Save it as CSV.", r"\[Content_Types\]\.xml|mimetype"),
    Format("a spreadsheet", rb"\xd0\xcf\x11\xe0", "", "Save it as CSV."),
    Format("a zip with no arrays in it", _ZIP, "", f"Unpack it. {_IMAGES}"),
    Format("pickle", rb"\x80[\x02-\x05]"),
    Format("data of R", rb"RD[XA][23]\n|X\n\0\0\0", "", "In R, save it with write.csv."),
    Format(
        "compressed by gzip, as are R's own files, which need write.csv",
        rb"\x1f\x8b",
        "",
        _shell("gunzip < FILE > PLAIN"),
    ),
    Format("compressed by bzip2", rb"BZh\d1AY", "", _shell("bunzip2 < FILE > PLAIN")),
    Format("compressed by xz", rb"\xfd7zXZ", "", _shell("unxz < FILE > PLAIN")),
    Format("compressed by Zstandard", rb"\x28\xb5\x2f\xfd", "", _shell("unzstd < FILE > PLAIN")),
    Format("a tar archive", rb".{257}ustar", "", _shell("tar xf FILE")),
    Format(
        "an SQLite database",
        rb"SQLite format",
        "",
        _shell("sqlite3 -csv -header FILE 'select * from TABLE' > plain.csv"),
    ),
    Format("a Stata table", rb"<stata_dta>", "", _python(PANDAS.format("pd.read_stata(f)"))),
    Format(
        "an SPSS table, for which pandas needs pyreadstat",
        rb"\$FL[23]@",
        "",
        _python(PANDAS.format("pd.DataFrame(pd.read_spss(f).to_dict())")),
    ),
    Format(
        "a Matrix Market file",
        rb"%%MatrixMarket",
        "",
        _python(SPARSE.format("sparse.coo_array(scipy.io.mmread(f))")),
    ),
    Format("a FAISS index", rb"Ix[A-Z][\w].{,3}\0", "", _python(FAISS)),
    Format(
        "an image",
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|.{4}ftyp|\0\0\x08[\x03\x04]",
        "",
        _IMAGES,
    ),
    Format(
        "a pointer that Git LFS left in place of the file",
        rb"version https://git-lfs",
        "",
        "Fetch the file: git lfs pull",
    ),
    Format(
        "a web page",
        rb"(?i)\s*<(!doctype html|html)",
        "",
        "The download has failed; fetch the raw file.",
    ),
    Format(
        "JSON lines", _BOM + rb'\s*\{\s*"[^\n]*(\}\s*\n\s*\{|\Z)', "library_files:read_json_lines"
    ),
    Format(
        "JSON",
        _BOM + rb'\s*(\{\s*"|\[\s*[\[{]|\[\s*"[^"]*"\s*,\s*"(?![^\n]*\]\s*\S))',
        "",
        conversions.json_advice,
    ),
    Format("ARFF", rb"(?i)" + _BOM + rb"(\s*%[^\n]*\n)*\s*@relation", "arff_files:read_arff"),
    Format(
        "libsvm",
        # The first rows may have one feature or none.
        rb"(#[^\n]*\n|%b(%b)?[ \r]*\n)*%b(%b){2}" % (_SVM_LABEL, _SVM_PAIR, _SVM_LABEL, _SVM_PAIR),
        "libsvm_files:read_libsvm",
    ),
    Format("text", rb"\xff\xfe|\xfe\xff|[^\0]*\Z", "text_files:read_text"),
)
READ = ".npy, .npz, .pt, safetensors, HDF5, .mat, Parquet, Arrow, CSV, JSON lines, ARFF or libsvm"
_HEAD_BYTES = 1 << 14


def read_entries(path: Path) -> Entries:
    found = format_of(path)
    if found.name == "pickle":
        raise refuse_pickle(path.name, "pickle")
    if not found.reader:
        advice = found.advice if isinstance(found.advice, str) else found.advice(path)
        raise NoArrays(f"{path.name} is {found.name}. " + advice)
    module, function = found.reader.split(":")
    entries = getattr(importlib.import_module(f"{__package__}.{module}"), function)(path)
    if not entries:
        raise InputError(f"{path.name} holds no arrays.")
    return _with_fields_apart(entries, path.name)


def format_of(path: Path) -> Format:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if not head:
        raise InputError(f"{path.name} is empty.")
    members = _members(path) if re.match(_ZIP, head) else []
    for each in FORMATS:
        has_member = not each.member or any(re.fullmatch(each.member, name) for name in members)
        if has_member and re.match(each.start, head, re.DOTALL):
            return each
    raise NoArrays(
        f"{path.name} is not in a format that specviz reads ({READ}), and it is no text, since it "
        f"has zero bytes. {_IMAGES}"
    )


def _members(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{path.name} is cut short or damaged: its zip index is gone.") from None


def _with_fields_apart(entries: Entries, name: str) -> Entries:
    """A structured array is a table."""
    found: Entries = {}
    for key, entry in entries.items():
        if not entry.dtype.names or entry.dtype.hasobject:
            found[key] = entry
            continue
        lead = "" if list(entries) == ["arr_0"] else f"{key}/"
        records = entry.read()
        for field in entry.dtype.names:
            found[lead + field] = column_entry(field, records[field], name)
    return found
