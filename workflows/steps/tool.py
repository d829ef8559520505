"""The `tool` step: call a registered tool with arguments that the author gives."""

from typing import Any

from workflows import forms, templating
from workflows.definition import Step, fields
from workflows.definition.kinds import Found
from workflows.engine.execution import Context, Execution
from workflows.models import Checkpoint, Tool
from workflows.steps.agents import tools
from workflows.steps.base import ReadStep


def _arguments(spot: forms.Spot) -> list[forms.Field]:
    """A field for each argument of the chosen tool that it does not fill in itself."""
    key = str(spot.holder.at("name").value)
    if key in tools.BUILT_IN:
        return forms.fields_for(tools.BUILT_IN[key][0].input_schema)
    if not (tool := spot.catalog.tools.get(key)):
        return []
    fields = [field for field in forms.fields_for(tool.input_schema) if field.name[0] not in tool.bound]
    return fields if "properties" in tool.input_schema else [forms.Pairs("", "Arguments", noun="argument")]


class ToolStep(ReadStep):
    """The step itself writes nothing. A tool that does goes the way of every write, in `tools.call`."""

    schema = fields.mapping(
        "Call a registered tool. Gives result.",
        ("name",),
        name=fields.key("a tool"),
        arguments=fields.typed(["object", "string"], "The tool's arguments, by name.", format="template"),
    )
    form = forms.Form(
        "Use a tool",
        "One of your registered tools, or a search of your documents.",
        icon="build",
        section=forms.DO,
        brief=lambda body: body.at("name").value,
        fields=(forms.Tool("name", "Tool", required=True), forms.Section("arguments", "", fields=_arguments)),
    )
    outputs = ("result",)
    tool_fields = ("name",)
    model_takes_turns = False

    def tool_faults(self, step: Step, tool: Tool) -> Found:
        arguments = step.body.get("arguments", {})
        if not isinstance(arguments, dict):
            return
        for name in sorted(set(arguments) & set(tool.bound)):
            yield ("arguments", name), f"The tool “{tool}” fills in “{name}” itself. Remove it."
        for name in tool.input_schema.get("required", []):
            if name not in arguments and name not in tool.bound:
                yield ("arguments",), f"The tool “{tool}” needs “{name}” under “arguments”."

    def run(self, execution: Execution, step: Step, checkpoint: Checkpoint, context: Context) -> Any:
        arguments = templating.render(step.body.get("arguments", {}), context)
        result = tools.call(execution, step, checkpoint, step.body["name"], arguments, context)
        if result == tools.REPLY_REMOVED:
            return {"result": None, "reply_removed": True}
        # A binary reply gives no `result`, so that a template which reads it fails.
        return result if isinstance(result, dict) and set(result) == {"not_text"} else {"result": result}


def result_in(output: dict[str, Any]) -> Any:
    """What the tool gave, from the step's output."""
    return tools.REPLY_REMOVED if output.get("reply_removed") else output.get("result", output)
