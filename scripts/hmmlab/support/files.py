# SPDX-License-Identifier: GPL-2.0
"""Sets of files by content, so that a change rebuilds only what depends on it."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False

    @staticmethod
    def read(path: Path) -> "File | None":
        try:
            return File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        except (FileNotFoundError, NotADirectoryError):
            return None


# By relative path. None stands for a file that must not exist.
FileSet = Mapping[str, File | None]


def digest(*parts: str | bytes) -> str:
    state = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part)
        state.update(b"%d:%b" % (len(data), data))
    return state.hexdigest()[:16]


def digest_files(files: FileSet) -> str:
    return digest(*(digest(name, file.content, str(file.executable)) if file else name
                    for name, file in sorted(files.items())))


def walk(top: Path) -> Iterator[Path]:
    """Every file and link under top, leaving out git's, Python's and CMake's own directories."""
    for directory, subdirectories, names in os.walk(top):
        if "CMakeCache.txt" in names and directory != str(top):
            subdirectories.clear()
            continue
        links = [name for name in subdirectories if os.path.islink(f"{directory}/{name}")]
        subdirectories[:] = sorted(set(subdirectories) - {".git", "__pycache__", ".mypy_cache"})
        yield from (Path(directory, name) for name in sorted(names + links) if name != ".git")


def read_files(root: Path, *directories: str) -> dict[str, File]:
    return {str(path.relative_to(root)): file
            for directory in directories for path in walk(root / directory)
            if not path.is_dir() and (file := File.read(path))}


def write_files(root: Path, files: FileSet) -> None:
    """Replaces the files that differ. It never writes in place, as they may be hard links."""
    for name, file in files.items():
        path = root / name
        if file is None:
            path.unlink(missing_ok=True)
        elif File.read(path) != file:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{path.name}.partial")
            partial.unlink(missing_ok=True)
            descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT,
                                 0o777 if file.executable else 0o666)
            with open(descriptor, "wb") as output:
                output.write(file.content)
            partial.replace(path)


def mirror_files(root: Path, files: FileSet) -> None:
    """Makes root hold these files and no others."""
    root.mkdir(parents=True, exist_ok=True)
    present: FileSet = {str(path.relative_to(root)): None for path in walk(root)}
    write_files(root, {**present, **files})


def remove_tree(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


def fresh_directory(path: Path) -> Path:
    remove_tree(path)
    path.mkdir(parents=True)
    return path
