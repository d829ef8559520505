"""Finds what is wrong with code without running it."""

import ast
import difflib
import re
import symtable
from collections.abc import Iterator
from typing import Any

from pydantic_monty import MontyError

from workflows.sandbox import interpreter

MOST_FAULTS = 10

_TEMPLATE = re.compile(r"\{\{\s*(?:steps|inputs|item|task|window|tenant|user|run|previous)\b")
_NOT_A_TEMPLATE = "“python” is never a template. Give the value a name under “with”, and use that name."
_NO_RESULT = "The code ends without an expression, so its result is null. End it with the value on a line of its own."


def review(source: str, names: list[str]) -> dict[str, Any]:
    """The fields of a `Review`."""
    try:
        tree = ast.parse(source)
        compile(source, "python", "exec", dont_inherit=True)  # Only to hear of a stray `return` or `break`.
    except SyntaxError as error:
        return {"faults": [_syntax_fault(error)], "warnings": []}
    except (ValueError, RecursionError, MemoryError):
        return {"faults": ["The code is nested too deeply, or holds a character that is not text."], "warnings": []}
    faults = [*_unsupported(source), *_unknown_names(source, tree, names)]
    has_result = bool(tree.body) and _gives_a_value(tree.body[-1])
    warnings = [*_missing_modules(tree), *_templates_in_text(tree), *([] if has_result else [_NO_RESULT])]
    return {"faults": faults[:MOST_FAULTS], "warnings": warnings[:MOST_FAULTS], "has_result": has_result}


def _syntax_fault(error: SyntaxError) -> str:
    advice = ""
    if error.msg == "'return' outside function":
        advice = " Leave it out: the last expression is the result."
    elif re.search(r"\{\{|\{%", error.text or ""):
        advice = f" {_NOT_A_TEMPLATE}"
    return f"Line {error.lineno or 1} of the code: {error.msg.rstrip('.')}.{advice}"


def _unsupported(source: str) -> Iterator[str]:
    """What is Python, but not Monty's. It reads all of the code before it runs the first line, which is ours."""
    source = re.sub(r"(?m)^from __future__ import \w+", "pass", source)  # Nothing may stand before one.
    error = _error_from(f"raise StopIteration\n{source}")
    if error and not isinstance(error.exception(), StopIteration):
        yield _of_the_code(interpreter.explained(error, lines_before=1))


def _unknown_names(source: str, tree: ast.Module, given: list[str]) -> Iterator[str]:
    top = symtable.symtable(source, "python", "exec")
    shared = [each for table in _tables(top) for each in table.get_symbols() if table is top or each.is_global()]
    known = {each.get_name() for each in shared if each.is_assigned() or each.is_imported()} | set(given)
    unknown = {each.get_name() for each in shared if each.is_referenced()} - known
    for node in sorted((each for each in ast.walk(tree) if isinstance(each, ast.Name)), key=lambda each: each.lineno):
        if node.id in unknown:
            unknown.remove(node.id)
            if _error_from(node.id):  # Otherwise it is built in.
                yield f"Line {node.lineno} of the code: there is no “{node.id[:100]}”. {_advice(node.id, known)}"


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)


def _advice(name: str, known: set[str]) -> str:
    if _TEMPLATE.fullmatch("{{" + name):
        return f"Code sees only what “with” gives it. {_NOT_A_TEMPLATE}"
    if close := difflib.get_close_matches(name, sorted(known), n=1):
        return f"Did you mean “{close[0]}”?"
    return "Give it under “with”, set it, or import it."


def _missing_modules(tree: ast.Module) -> Iterator[str]:
    """Only warnings, since the code may catch the error or never reach the line."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and (error := _error_from(ast.unparse(node))):
            yield f"Line {node.lineno} of the code will fail: {interpreter.cause(error)}"


def _templates_in_text(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and _TEMPLATE.search(node.value):
            yield f"Line {node.lineno} of the code keeps its {{{{ … }}}} as text. {_NOT_A_TEMPLATE}"


def _gives_a_value(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return False
    return isinstance(statement, ast.Expr)


def _error_from(source: str) -> MontyError | None:
    try:
        with interpreter.session() as session:
            session.feed_run(source)
    except MontyError as error:
        return error
    return None


def _of_the_code(message: str) -> str:
    """A fault is shown beside a line of the document, which this line is not."""
    return re.sub(r"^(Line \d+):", r"\1 of the code:", message)
