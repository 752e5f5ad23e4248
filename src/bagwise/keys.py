"""The identity of code: the bagwise modules that it imports, and their numerical libraries.

Source is read, not imported, and compared as a syntax tree, so comments, docstrings, layout and the
version of Python change no key.
"""

import ast
import hashlib
import json
import site
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ENCODER_LIBRARIES = ("onnxruntime", "torch", "transformers")
"""Optional libraries. They run only in a pretrained encoder, so they count only if asked for."""

_PACKAGE = Path(__file__).parent
_INSTALLED = [*site.getsitepackages(), site.getusersitepackages()]
_LIBRARIES = {
    "PIL": "pillow",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    **{name: name for name in ("av", "cvxpy", "librosa", "matplotlib", "numba", "numpy")},
    **{name: name for name in ("pandas", "scipy", "soxr", *ENCODER_LIBRARIES)},
}
# This module reads the libraries' sample photographs without importing them.
_DATA_FROM = {"bagwise.image.photographs": ("skimage", "sklearn")}


def digest(value: Any) -> str:
    """A short hash of anything that JSON can hold.

    Example:
        >>> digest({"C": 1, "gamma": 2}) == digest({"gamma": 2, "C": 1})
        True
    """
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def source_digest(modules: Iterable[str]) -> str:
    """A hash of some modules, all that they import from bagwise, and the data files beside them.

    Args:
        modules: dotted names, such as `bagwise.audio.describe`. For one of another package, all of
            that package counts, with the uninstalled code and the libraries that it imports.

    Returns:
        16 hexadecimal digits.

    Example:
        >>> source_digest(["bagwise.files"]) == source_digest(["bagwise.errors"])
        False
    """
    modules = list(modules)
    foreign, imported = _foreign_code({_root(name) for name in modules} - {_PACKAGE.name})
    paths = {name: path for name in _imported_by([*modules, *imported]) if (path := _path(name))}
    data = {_package_data(path.parent) for path in paths.values()}
    return digest(
        [{name: _parsed(path)[0] for name, path in paths.items()} | foreign, sorted(data)]
    )


def library_versions(modules: Iterable[str], *, extras: Iterable[str] = ()) -> dict[str, str]:
    """The installed versions of the numerical libraries that some modules import.

    Args:
        modules: dotted names. Imports are followed through bagwise's other modules.
        extras: which of the `ENCODER_LIBRARIES` to count, where they are imported.

    Returns:
        Each distribution's version by its name. One that is not installed is left out.

    Example:
        >>> list(library_versions(["bagwise.jit"]))
        ['numba']
    """
    roots = {_root(name) for name in _imported_by(modules)}
    used = (roots & _LIBRARIES.keys()) - (set(ENCODER_LIBRARIES) - set(extras))
    names = sorted(_LIBRARIES[root] for root in used)
    return {name: found for name in names if (found := _version(name))}


def _imported_by(modules: Iterable[str]) -> set[str]:
    """These modules, and every name that they import, directly or through bagwise's others."""
    found, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            path = _path(name)
            waiting += [*_parsed(path)[1], *_DATA_FROM.get(name, ())] if path else _lazy_home(name)
    return found


def _foreign_code(packages: set[str]) -> tuple[dict[str, str | None], set[str]]:
    """The identity of each of these packages and of those that they import, and every import."""
    found: dict[str, str | None] = {}
    imported: set[str] = set()
    waiting = list(packages)
    while waiting:
        root = waiting.pop()
        if root in found or root == _PACKAGE.name or root in sys.stdlib_module_names:
            continue
        files = _files_of(root)
        if files and not any(map(files[0].is_relative_to, _INSTALLED)):
            parsed = [_parsed(path) for path in files]
            found[root] = digest([code for code, _ in parsed])
            imported.update(*(names for _, names in parsed))
            waiting += map(_root, imported)
        elif root in packages:  # it may have been installed again with the same version
            found[root] = digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])
        else:
            found[root] = _version(_LIBRARIES.get(root, root))
    return found, imported


def _files_of(package: str) -> list[Path]:
    spec = find_spec(package)
    if spec and spec.submodule_search_locations:
        folders = spec.submodule_search_locations
        return sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
    return [Path(spec.origin)] if spec and spec.origin and spec.origin.endswith(".py") else []


def _root(name: str) -> str:
    return name.partition(".")[0]


@cache
def _path(module: str) -> Path | None:
    root, *parts = module.split(".")
    base = _PACKAGE.joinpath(*parts)
    # Modules are in lower case; where file names ignore case, the class `Bags` would pass for one.
    if root != _PACKAGE.name or not module.islower():
        return None
    return next(filter(Path.is_file, (base.with_suffix(".py"), base / "__init__.py")), None)


def _lazy_home(name: str) -> list[str]:
    """The module that defines `name`, if its package exports it lazily, through a stub."""
    package, _, attribute = name.rpartition(".")
    path = _path(package)
    if path is None or path.name != "__init__.py" or not path.with_suffix(".pyi").exists():
        return []
    exported = (each.rpartition(".") for each in _parsed(path.with_suffix(".pyi"))[1])
    return [f"{package}.{module}" for module, _, each in exported if module and each == attribute]


@cache
def _parsed(path: Path) -> tuple[str, frozenset[str]]:
    """A file's digest, and the names that it imports when it runs."""
    words: list[str] = []
    imports: set[str] = set()

    # `ast.dump` would do, but each version of Python adds empty fields to it, or hides them.
    def spell(node: ast.AST) -> None:
        words.append(type(node).__name__)
        if isinstance(node, ast.Constant):
            words.append(ascii(node.value))
            return
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            imports.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, ast.AST):
                words.append(field)
                spell(value)
            elif isinstance(value, list):
                for item in value:
                    if not _is_inert(item):
                        words.append(field)
                        spell(item) if isinstance(item, ast.AST) else words.append(ascii(item))
            elif value:
                words.append(f"{field}={value!a}")
        words.append(")")

    spell(ast.parse(path.read_bytes()))
    return hashlib.sha256(" ".join(words).encode()).hexdigest(), frozenset(imports)


def _is_inert(node: object) -> bool:
    """A docstring, or imports for type checkers."""
    match node:
        case ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING"), _, []):
            return True
    return False


@cache
def _package_data(folder: Path) -> str:
    files = sorted([*folder.glob("*.np[yz]"), *folder.glob("templates/*")])
    return digest({file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files})


@cache
def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
