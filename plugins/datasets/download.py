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
        home = Path(own, self.folder) if own else None
        if home is None or not all((home / name).is_file() for name, _ in self.files):
            home = cache_folder() / self.folder
            for name, _ in self.files:
                if not (home / name).is_file() or not self.is_whole(name, (home / name).read_bytes()):
                    self._download(name, home)
        return [Source(home / name) for name, _ in self.files if not name.endswith(".xml")]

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
