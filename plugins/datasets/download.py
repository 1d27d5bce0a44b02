"""Finding a public data set's files, and downloading them once."""

import hashlib
import os
from pathlib import Path
from typing import ClassVar

from labelweave.core import DataError, DataSource, Source, Table, atomic_write

MAX_BYTES = 2**28


def cache_folder() -> Path:
    base = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    )
    return Path(base, "labelweave")


def _stored(path: Path) -> Path:
    """A user's own copy may be compressed."""
    return path if path.is_file() else path.with_name(f"{path.name}.gz")


class PublicData(DataSource):
    """Looked for in $LABELWEAVE_DATA/NAME/, then in the user's cache, and otherwise downloaded."""

    folder: ClassVar[str]
    address: ClassVar[str]
    files: ClassVar[tuple[tuple[str, str], ...]]

    def provide(self) -> list[Source] | list[Table]:
        return self.sources()

    def is_whole(self, name: str, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == dict(self.files)[name]

    def sources(self) -> list[Source]:
        own = os.environ.get("LABELWEAVE_DATA")
        paths = [_stored(Path(own, self.folder, name)) for name, _ in self.files] if own else []
        if not paths or not all(path.is_file() for path in paths):
            paths = [cache_folder() / self.folder / name for name, _ in self.files]
            for path in paths:
                if not path.is_file() or not self.is_whole(path.name, path.read_bytes()):
                    self._download(path.name, path.parent)
        return [Source(path) for path in paths if ".xml" not in path.suffixes]

    def _download(self, name: str, home: Path) -> None:
        from http.client import HTTPException
        from urllib.request import urlopen

        url = f"{self.address}/{name}"
        try:
            with urlopen(url, timeout=30) as response:
                content = response.read(MAX_BYTES)
            home.mkdir(parents=True, exist_ok=True)
        except (OSError, HTTPException) as error:
            raise DataError(
                f"{url} could not be downloaded to {home}: {error}. To work offline, put "
                f"{', '.join(file for file, _ in self.files)} in $LABELWEAVE_DATA/{self.folder}/"
            ) from None
        if not self.is_whole(name, content):
            raise DataError(f"{url}: the download does not match its checksum or size, so it was discarded")
        with atomic_write(home / name) as stream:
            stream.write(content)
