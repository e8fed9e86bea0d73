"""Public data sets, fetched on request into the per-user cache."""

from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from explore_core import __version__, progress
from explore_core.cache import get_cache_directory
from explore_core.errors import InputError


@dataclass(frozen=True)
class Download:
    label: str
    megabytes: int
    url: str
    sha256: str


_RETRY_COUNT = 2
_HEADERS = {"User-Agent": f"explore-dashboard/{__version__}"}  # Zenodo has refused the default agent of requests.
_GROUPLENS = "https://files.grouplens.org/datasets/movielens"
DOWNLOADS = {
    "ml-100k": Download(
        "MovieLens-100K",
        5,
        f"{_GROUPLENS}/ml-100k.zip",
        "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    ),
    "ml-1m": Download(
        "MovieLens-1M", 6, f"{_GROUPLENS}/ml-1m.zip", "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"
    ),
    "ml-25m": Download(
        "MovieLens-25M",
        250,
        f"{_GROUPLENS}/ml-25m.zip",
        "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa",
    ),
    "coat": Download(
        "Coat",
        1,
        "https://www.cs.cornell.edu/~schnabts/mnar/coat.zip",
        "6073d0b515ed1f6e830e4fead66dc76ad7991a7553eaa58e228b234a9d19daed",
    ),
    "kuairec": Download(
        "KuaiRec",
        432,
        "https://zenodo.org/records/18164998/files/KuaiRec.zip",
        "c23f211cf109c7a060a25a4afe9e8c681b1ccbbc816cca921d87ad37dd11c70c",
    ),
}


@dataclass
class _ProgressBar:
    """Forwards pooch's progress bar protocol to `progress`."""

    text: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        progress.report(self.text, min(1, self.done / self.total) if self.total else 0)

    def reset(self) -> None:
        self.done = 0

    close = reset


def _get_path(name: str) -> Path:
    return get_cache_directory() / "downloads" / f"{name}.zip"


def is_downloaded(name: str) -> bool:
    """Return whether the cache has a file for the data set `name`."""
    return _get_path(name).is_file()


def fetch_archive(name: str) -> Path:
    """Return the cached archive of the data set `name`, after downloading it if it is absent or damaged."""
    download, path = DOWNLOADS[name], _get_path(name)
    pooch.get_logger().setLevel("WARNING")
    cache = pooch.Pooch(path.parent, "", {path.name: download.sha256}, {path.name: download.url}, _RETRY_COUNT)
    progress_bar = _ProgressBar(f"Downloading {download.label}")
    downloader = pooch.HTTPDownloader(progress_bar, chunk_size=2**16, timeout=15, headers=_HEADERS)
    try:
        return Path(cache.fetch(path.name, downloader=downloader))
    except OSError as error:  # Every exception of requests is an OSError.
        response = getattr(error, "response", None)
        status = type(error).__name__ if response is None else f"HTTP {response.status_code} {response.reason}"
        cause = f"failed ({error.strerror or status})"
    except ValueError:
        cause = "does not match its checksum"
    raise InputError(
        f"The download of {download.label} {cause}. Fetch {download.url} and put it at {path}, or load your own "
        f"copy. EXPLORE_CACHE names another cache directory."
    )
