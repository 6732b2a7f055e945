"""Imports point down the layers that docs/development.md lists."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "evalstore"
LAYERS = [
    ["__init__", "__main__"],
    ["cli"],
    ["api", "pytest_plugin", "integrations"],
    ["report"],
    ["run"],
    ["history", "maintenance", "record"],
    ["baseline"],
    ["gate"],
    ["readers", "store", "git"],
    ["config", "masking", "model", "stats", "errors"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imported(source):
    """Yield the packages of ours that a module imports, in functions and for type checking too."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("evalstore."))


def upward(package, source):
    return sorted({other for other in imported(source) if DEPTH[other] < DEPTH[package]})


def test_imports_point_down():
    wrong = {}
    for path in PACKAGE.rglob("*.py"):
        inside = path.relative_to(PACKAGE)
        if found := upward(inside.parts[0].removesuffix(".py"), path.read_text("utf-8")):
            wrong[inside.as_posix()] = found
    assert wrong == {}


@pytest.mark.parametrize(
    "source",
    [
        "from evalstore.baseline.project import Project",
        "def f():\n from evalstore import baseline",
        "import evalstore.baseline",
    ],
)
def test_an_upward_import_is_noticed(source):
    assert upward("gate", source) == ["baseline"]


def test_the_gate_is_pure():
    used = {other for path in (PACKAGE / "gate").rglob("*.py") for other in imported(path.read_text("utf-8"))}
    assert used <= {"gate", "model", "stats", "config", "errors"}


def test_masking_imports_no_other_package():
    """Every package raises errors, and every error is masked."""
    for path in (PACKAGE / "masking").rglob("*.py"):
        assert set(imported(path.read_text("utf-8"))) <= {"masking"}, path.name


def test_there_are_at_most_four_loose_modules():
    assert len(list(PACKAGE.glob("*.py"))) <= 4
