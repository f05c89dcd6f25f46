"""Imports point one way, from the interfaces down to the kernels' tools."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import bgsub

ROOT = Path(bgsub.__file__).parent

# A part may import from the lines below its own.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"ui"},
    {"video", "still", "evaluation", "batch"},
    {"cluster", "cleanup"},
    {"media"},
    {"lanes", "jit", "threads", "settings"},
    {"errors", "hooks"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py"
}


def imported_by(node):
    """The modules that it imports when it runs."""
    if isinstance(node, ast.ImportFrom):
        names = (f"{node.module}.{alias.name}" for alias in node.names)
        yield from (name if name in MODULES else node.module for name in names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported_by(child)


IMPORTS = {
    module: set(imported_by(ast.parse(path.read_bytes()))) & set(MODULES) for module, path in MODULES.items()
}


def test_each_part_imports_only_from_the_layers_below():
    pairs = {(user.split(".")[1], used.split(".")[1]) for user in IMPORTS for used in IMPORTS[user]}
    assert ("cli", "video") in pairs
    assert not {(user, used) for user, used in pairs if user != used and DEPTH[user] >= DEPTH[used]}


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "bgsub", "run", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "cv2", "av", "starlette"}
