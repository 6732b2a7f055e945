"""The shape of the code: imports point down the layers that docs/development.md lists, and a class has one name."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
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
    ["config"],
    ["model", "stats", "errors"],
    ["masking"],
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(path): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}


def imported(tree):
    """Return the modules of ours that a module imports, lazily and in functions too."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                names.add(submodule if submodule in SOURCES else node.module)
    return names & SOURCES.keys()


IMPORTS = {module: imported(tree) for module, tree in SOURCES.items()}


def package_of(module):
    return module.split(".")[1] if "." in module else "__init__"


def modules_in(package):
    found = [module for module in SOURCES if f"{module}.".startswith(f"evalstore.{package}.")]
    assert found
    return found


def reached_from(modules):
    """Return all that these modules import, directly or through others."""
    reached, waiting = set(), list(modules)
    while waiting:
        new = IMPORTS[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def upward(module, others):
    return sorted(other for other in others if DEPTH[package_of(other)] < DEPTH[package_of(module)])


def test_imports_point_down():
    wrong = {module: upward(module, others) for module, others in IMPORTS.items() if upward(module, others)}
    assert wrong == {}


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("from evalstore.baseline.project import Project", "evalstore.baseline.project"),
        ("def f():\n from evalstore import baseline", "evalstore.baseline"),
        ("lazy from evalstore.baseline import resolving", "evalstore.baseline.resolving"),
        ("import evalstore.baseline", "evalstore.baseline"),
    ],
)
def test_an_upward_import_is_noticed(source, module):
    assert upward("evalstore.gate.table", imported(ast.parse(source))) == [module]


def test_the_gate_is_pure():
    used = set(map(package_of, reached_from(modules_in("gate"))))
    assert used <= {"gate", "model", "stats", "config", "errors", "masking"}


def test_a_renderer_imports_no_gate():
    used = set(map(package_of, reached_from(modules_in("report.renderers"))))
    assert used.isdisjoint({"gate", "baseline", "history"})


def test_no_modules_import_each_other():
    try:
        TopologicalSorter(IMPORTS).prepare()
    except CycleError as error:
        pytest.fail("A cycle of imports: " + " <- ".join(error.args[1]))


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for module, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    twice = {name: modules for name, modules in homes.items() if len(modules) > 1}
    assert not twice


def test_there_are_at_most_four_loose_modules():
    assert len(list(PACKAGE.glob("*.py"))) <= 4


def test_no_field_loads_a_lazy_import():
    """A named tuple or a data class works out its fields' types as it is defined, unless they are kept as text."""
    loaded = {}
    for module, tree in SOURCES.items():
        imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
        if any(getattr(node, "module", "") == "__future__" for node in imports):
            continue
        lazy = {alias.asname or alias.name for node in imports if node.is_lazy for alias in node.names}
        classes = [node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
        types = [field.annotation for each in classes for field in each.body if isinstance(field, ast.AnnAssign)]
        used = {node.id for each in types for node in ast.walk(each) if isinstance(node, ast.Name)}
        if lazy & used:
            loaded[module] = lazy & used
    assert not loaded
