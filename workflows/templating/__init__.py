"""Templates over JSON values. They run in helper processes, so one that blows up fails alone."""

from workflows.templating.errors import TemplateError
from workflows.templating.rendering import Escape, Inspection, evaluate, holds, inspect, render
from workflows.templating.scopes import Constant, Scope, for_turn
from workflows.templating.syntax import expression_references, is_template, references

__all__ = [
    "Constant",
    "Escape",
    "Inspection",
    "Scope",
    "TemplateError",
    "evaluate",
    "expression_references",
    "for_turn",
    "holds",
    "inspect",
    "is_template",
    "references",
    "render",
]
