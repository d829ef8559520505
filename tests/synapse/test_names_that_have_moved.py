"""tests/released checks that no released name is lost. These check how the names in the table behave."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

from synapse.moved.table import MODULES, NAMES
from workflows.engine import backoff
from workflows.runs import runs

CHECKOUT = Path(__file__).parents[2]


def test_a_module_that_only_moved_is_the_same_object_under_both_names():
    assert import_module("workflows.backoff") is backoff
    assert backoff.__name__ == backoff.__spec__.name == "workflows.engine.backoff"


def test_a_module_whose_name_a_folder_has_taken_still_gives_its_functions():
    folder = import_module("workflows.runs")

    assert folder.cancel is runs.cancel
    with pytest.raises(AttributeError):
        folder.no_such_function  # noqa: B018


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("workflows.runs", {"cancel"}),
        ("workflows.approvals", {"approve", "require"}),
        ("ledger.reservations", {"reserve", "Crowded"}),
    ],
)
def test_a_star_import_gives_the_released_names(module, names):
    exec(f"from {module} import *", imported := {})

    assert names <= set(imported)


def test_every_row_of_the_table_leads_somewhere():
    assert [
        (module, name) for module in NAMES for name in NAMES[module] if not hasattr(import_module(module), name)
    ] == []


def test_patching_a_released_name_patches_the_function_that_synapse_calls():
    original = runs.cancel

    with mock.patch("workflows.runs.cancel") as stand_in:
        assert runs.cancel is stand_in

    assert runs.cancel is original


def test_undoing_patches_of_a_released_name_leaves_the_function_in_place():
    original = runs.cancel

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("workflows.runs.cancel", "first")
        with mock.patch("workflows.runs.cancel", "second"):
            assert runs.cancel == "second"
        assert runs.cancel == "first"

    assert runs.cancel is original


def test_a_renamed_argument_is_taken_under_its_released_name():
    with mock.patch("workflows.writes.approvals.withdraw") as todays:
        import_module("workflows.approvals").withdraw("an execution", entry="a checkpoint")

    todays.assert_called_once_with("an execution", checkpoint="a checkpoint")


def test_a_released_name_can_be_a_programs_first_import():
    program = "from schedules.cron.grammar import parse; print(parse('0 9 * * *').seconds_of_day)"

    done = subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, text=True, check=True)

    assert done.stdout.strip() == "(32400,)"


def test_synapse_itself_imports_no_module_under_its_released_name():
    gone = [name for name in MODULES if not (CHECKOUT / name.replace(".", "/") / "__init__.py").exists()]
    released_name = re.compile(rf"({'|'.join(map(re.escape, gone))})(\.|$)")
    found = [
        f"{path.relative_to(CHECKOUT)}: {name}"
        for package in ("audit", "ledger", "schedules", "synapse", "workflows")
        for path in (CHECKOUT / package).rglob("*.py")
        if "migrations" not in path.parts
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
        for name in (f"{node.module}.{each.name}" for each in node.names)
        if released_name.match(name)
    ]

    assert found == []
