"""Commands that turn a file which is not read into one that is. Tests run each of them."""

import json
import shlex
from pathlib import Path
from typing import Any

from specviz.data.names import Kind, kind_of, split_in
from specviz.text import Text, option

SPARSE = "import numpy as np, scipy; np.save('plain.npy', scipy.{}.toarray())"
PANDAS = "import pandas as pd; {}.rename(columns=str).to_parquet('plain.parquet')"
FAISS = (
    "import faiss, numpy as np; i = faiss.read_index(f); "
    "np.save('plain.npy', i.reconstruct_n(0, i.ntotal))"
)
_TWO_COLUMNS = (
    "import csv; rows = [line.strip().{}(None, 1) for line in open(f, encoding='utf-8-sig') "
    "if line.strip() and line[0] != '#']; "
    "csv.writer(open('plain.csv', 'w', newline='', encoding='utf-8')).writerows(rows)"
)
# A few things in a row, such as features and labels, get the names that NumPy would give them.
_BY_NAME = (
    "d = d if hasattr(d, 'items') else "
    "{'arr_%d' % i: v for i, v in enumerate(d if len(d) < 5 else [d])}; "
)
_AS_ARRAYS = (
    "np.savez('plain.npz', **{str(k, 'utf-8') if isinstance(k, bytes) else str(k): "
    "np.asarray(v).tolist() if np.asarray(v).dtype == object else v for k, v in d.items()})"
)
_AS_TABLE_OR_ARRAYS = (
    "d = pd.DataFrame(d) if isinstance(d, list) and isinstance(d[0], dict) else d; "
    + _BY_NAME
    + "d.rename(columns=str).to_parquet('plain.parquet') if isinstance(d, pd.DataFrame) else "
    + _AS_ARRAYS
)
_LIBRARIES = "import numpy as np, pandas as pd; "
UNPICKLING = {
    "pickle": _LIBRARIES + "d = pd.read_pickle(f, compression=None); " + _AS_TABLE_OR_ARRAYS,
    "npy": _LIBRARIES + "d = np.load(f, allow_pickle=True).tolist(); " + _AS_TABLE_OR_ARRAYS,
    "npz": "import numpy as np; d = np.load(f, allow_pickle=True); d = {k: v for k, v in d.items() "
    "if v.shape} or d[d.files[0]].item(); " + _AS_ARRAYS,
    "torch": "import numpy as np, torch; "
    "d = torch.load(f, weights_only=False, map_location='cpu'); "
    "d = getattr(d, 'tensors', d); d = d if isinstance(d, (dict, list, tuple)) else vars(d); "
    + _BY_NAME
    + "torch.save({k: v for k, v in d.items() if isinstance(v, (torch.Tensor, np.ndarray)) or "
    "isinstance(v, list) and all(np.isscalar(x) or torch.is_tensor(x) for x in v)}, 'plain.pt')",
}


def in_python(code: str, name: str) -> str:
    """`code` knows the file as f. Its name is an argument, so that any name survives the shell."""
    return in_shell(f'python -c "import sys; f = sys.argv[1]; {code}" FILE', name)


def in_shell(command: str, name: str) -> str:
    """`command` says FILE for the file, and PLAIN for the same name without its last ending."""
    places = {"FILE": name, "PLAIN": f"plain-{Path(name).stem}"}
    words = (shlex.quote(places[word]) if word in places else word for word in command.split(" "))
    return "Convert it in its folder: " + " ".join(words)


def spaces_advice(name: str, ends_in_one_word: bool) -> str:
    """For lines of an id and a class, one of which may hold the spaces that also part them."""
    first, last = (
        ("an id with spaces", "class") if ends_in_one_word else ("an id", "class with spaces")
    )
    code = _TWO_COLUMNS.format("rsplit" if ends_in_one_word else "split")
    return (
        "Spaces part its columns, and seem to stand inside cells too, so it needs commas or tabs. "
        f"The following is right if each line is {first} and then a {last}. "
        + in_python(code, name)
    )


def json_advice(path: Path) -> Text:
    """JSON has no one form for a table, so the conversion follows what the file holds."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        return Text(f"It is cut short or damaged ({error}).")
    lead = Text()
    if _is_splits(content):
        lead += (
            "It holds several splits. Give the test rows in a file of their own ("
            + option("test")
            + "), or make one table with a split column. "
        )
    code = _json_conversion(content)
    if code is None:
        return lead + "It holds no one table. Save the part that you need as CSV or Parquet."
    return lead + in_python("import json; d = json.load(open(f, 'rb')); " + code, path.name)


def _is_splits(content: Any) -> bool:
    if not isinstance(content, dict) or len(content) < 2:
        return False
    return all(
        split_in(key) and kind_of(key) not in (Kind.FEATURES, Kind.LABELS) and isinstance(own, list)
        for key, own in content.items()
    )


def _json_conversion(content: Any) -> str | None:
    if isinstance(content, list):
        return PANDAS.format("pd.DataFrame(d)")
    if _is_splits(content):
        parts = "pd.DataFrame(v).assign(split=k) for k, v in d.items() if v"
        return PANDAS.format(f"pd.concat([{parts}], ignore_index=True)")
    kinds = {_kind(value) for value in content.values()}
    known = [key for key in content if kind_of(key) in (Kind.FEATURES, Kind.LABELS)]
    if known and not kinds & {"records", "object"} and kinds != {"value"}:
        return "import numpy as np; " + _AS_ARRAYS
    if known and kinds == {"object"}:  # as pandas writes a table
        return PANDAS.format("pd.DataFrame(d).rename_axis('row')")
    by_key = {
        "value": "pd.DataFrame(d.items(), columns=['id', 'label'])",
        "numbers": "pd.DataFrame(d.items(), columns=['id', 'features'])",
        "names": "pd.DataFrame(d.items(), columns=['label', 'id']).explode('id', True)",
        "object": "pd.DataFrame([{'id': k, **v} for k, v in d.items()])",
    }
    table = by_key.get(kinds.pop()) if len(kinds) == 1 else None
    return table and PANDAS.format(table)


def _kind(value: Any) -> str:
    if not isinstance(value, list):
        return "object" if isinstance(value, dict) else "value"
    first = next(iter(value), "")
    if isinstance(first, dict):
        return "records"
    if isinstance(first, list):
        return "rows"
    return "names" if isinstance(first, str) else "numbers"
