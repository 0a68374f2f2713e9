"""Where specviz keeps the user's library and its caches."""

import os
from functools import cache
from pathlib import Path

from platformdirs import user_data_path


def home_folder(name: str) -> Path:
    """A folder under SPECVIZ_HOME, or under the platform's data folder. It may not exist yet."""
    chosen = os.environ.get("SPECVIZ_HOME")
    return (Path(chosen).expanduser() if chosen else user_data_path("specviz")) / name


@cache
def dashboard_folder() -> Path:
    """The folder with app.py, pages and assets: inside an installed wheel, else the checkout."""
    package = Path(__file__).resolve().parent.parent
    packed = package / "_dashboard"
    return packed if packed.is_dir() else package.parent
