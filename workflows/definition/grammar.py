"""The shape of a workflow document, as the JSON Schema that both publishing and editors check against.

A description is also the second sentence of the message about a wrong value.
"""

from typing import Any

MOST_STEPS = 100

Schema = dict[str, Any]


def _mapping(description: str, required: tuple[str, ...] = (), /, **properties: Schema) -> Schema:
    shape = {"type": "object", "properties": properties, "additionalProperties": False, "required": list(required)}
    return {"description": description, **shape}


def _typed(types: str | list[str], description: str, **more: Any) -> Schema:
    return {"description": description, "type": types, **more}


def _text(description: str, **more: Any) -> Schema:
    return _typed("string", description, minLength=1, **more)


def _count(least: int, most: int, description: str) -> Schema:
    return _typed("integer", description, minimum=least, maximum=most)


def _duration(description: str) -> Schema:
    return _text(f"{description}, such as 90s, 5m, 2h or 7d.", format="length-of-time")


def _key(of: str) -> Schema:
    return _text(f"The key of {of}, never a template.", pattern=r"^[^{}\s]+$", maxLength=200)


_HTTP = _mapping(
    "Call an HTTP API. Gives status, json and text; with paginate, items and count.",
    ("connection",),
    connection=_key("an HTTP connection"),
    method=_text(
        "GET, HEAD, POST, PUT, PATCH or DELETE, never a template.",
        pattern="^(GET|HEAD|POST|PUT|PATCH|DELETE|get|head|post|put|patch|delete|Get|Head|Post|Put|Patch|Delete)$",
    ),
    path=_typed("string", "What follows the connection's address, such as /tickets."),
    query=_typed(["object", "string"], "Query parameters, by name.", format="template"),
    headers=_typed("object", "Further headers, by name."),
    body={"description": "What to send, as JSON."},
    paginate=_mapping(
        "How to read every page.",
        ("items", "next"),
        items=_text("An expression for one page's items, such as page.json.tickets."),
        next=_text("An expression for the next page's address or query, such as page.json.next_url."),
        max_pages=_count(1, 1000, "The step fails if there are more pages than this."),
    ),
)
_SQL = _mapping(
    "Read from a database. Gives rows and count.",
    ("connection", "query"),
    connection=_key("a PostgreSQL connection"),
    query=_text("One read-only statement, with %(name)s for each parameter."),
    params=_typed("object", "The value of each %(name)s, by name."),
    max_rows=_count(1, 100_000, "The step fails if there are more rows than this."),
)
_TOOL = _mapping(
    "Call a registered tool. Gives result.",
    ("name",),
    name=_key("a tool"),
    arguments=_typed(["object", "string"], "The tool's arguments, by name.", format="template"),
)
_ASKING = {
    "model": _key("a model"),
    "instructions": _typed("string", "What the model is told before the prompt."),
    "prompt": _text("What the model is asked."),
    "max_tokens": _count(1, 1_000_000, "The longest answer, in tokens."),
    "allow_cut_off": _typed("boolean", "Keep an answer that stops at max_tokens, instead of failing."),
    "temperature": _typed("number", "How much answers vary.", minimum=0, maximum=2),
    "output_schema": _typed("object", "A JSON Schema for the answer, which then arrives as data."),
}
_TOOLS = _typed("array", "The tools it may call, such as [recall, remember].", items=_key("a tool"), maxItems=100)
_ATTACHMENT = _mapping(
    "A file, such as {name: orders.csv, content: …}.",
    ("name", "content"),
    name=_text("The file's name."),
    content=_typed("string", "The file's text."),
)
_DELIVER = _mapping(
    "Send by email, Slack, Teams or webhook. Gives deliveries and count.",
    ("connection",),
    connection=_key("an email, Slack, Teams or webhook connection"),
    to=_typed(["string", "array"], "A recipient, or a list of them.", items=_text("A recipient."), minItems=1),
    subject=_typed("string", "The subject, or a chat message's title."),
    body={"description": "The message. A webhook sends any value, as JSON."},
    html=_typed("string", "An email's HTML version. Values in it are escaped."),
    attachments=_typed("array", "An email's files, each with a name and content.", items=_ATTACHMENT, maxItems=20),
)
KINDS = {
    "set": _typed("object", "Compute values, by name, such as {ok: true}. They are the step's output."),
    "http": _HTTP,
    "sql": _SQL,
    "tool": _TOOL,
    "model": _mapping("Ask a model once. Gives text and data.", ("model", "prompt"), **_ASKING),
    "agent": _mapping("Let a model use tools. Gives text and data.", ("model", "prompt"), **_ASKING, tools=_TOOLS),
    "deliver": _DELIVER,
}
_APPROVER = _text("An approver's email address.", pattern=r"^\s*[^@\s{},;]+@[^@\s{},;]+\s*$")
_APPROVAL = _mapping(
    "Wait for a person: true, or a mapping with approvers and expires_after.",
    approvers={**_APPROVER, "type": ["array", "string"], "items": _APPROVER, "description": "List email addresses."},
    expires_after=_duration("How long to wait"),
) | {"type": ["object", "boolean"]}
_STEP = _mapping(
    f"A step has an id and one of: {', '.join(KINDS)}.",
    ("id",),
    id=_text(
        "The step's name: letters, digits, _ and -, starting with a letter.",
        pattern=r"^[A-Za-z_][A-Za-z0-9_-]*(?!\n)$",
        maxLength=64,
    ),
    **{"if": _typed(["string", "boolean"], "An expression, such as steps.orders.count > 0.", minLength=1)},
    for_each=_typed(["string", "array"], "An expression for a list, such as steps.orders.rows.", minLength=1),
    key=_text("A template that names the work, so that a write is made once across runs."),
    approval=_APPROVAL,
    **KINDS,
) | {"oneOf": [{"required": [kind]} for kind in KINDS]}

SCHEMA = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Synapse workflow"} | _mapping(
    "A workflow has a list of steps, such as steps: [{id: hello, set: {ok: true}}].",
    ("steps",),
    description=_typed("string", "What the workflow does, for those who schedule it.", maxLength=2000),
    scope={"description": "The identity that a run must have.", "enum": ["internal", "tenant", "end_user"]},
    inputs=_typed("object", "A JSON Schema of type object, with each input under properties."),
    fan_out=_mapping(
        "Run once for each tenant. Write {} for all of them.",
        where=_typed("object", "The attributes a tenant must have, such as {digest_enabled: true}."),
        local_hour=_count(0, 23, "The hour in each tenant's own zone, such as 8."),
        window=_duration("The time each tenant's run covers"),
        max_concurrent=_count(1, 1000, "How many tenants are worked on at once."),
    ),
    limits=_mapping(
        "Ceilings for each run.",
        wall_clock=_duration("Working time"),
        max_turns=_count(1, 100, "How often an agent may ask its model."),
        max_tool_calls_per_turn=_count(1, 100, "How many tools an agent may call in one turn."),
        max_cost_usd=_typed(
            ["string", "number"],
            'US dollars, such as "0.20".',
            pattern=r"^\s*([0-9]{1,6}(\.[0-9]{0,9})?|\.[0-9]{1,9})\s*$",
            minimum=0,
            maximum=999_999,
        ),
    ),
    steps=_typed("array", "The steps in order, each starting with “- id:”.", items=_STEP, minItems=1)
    | {"maxItems": MOST_STEPS},
    activity=_typed(["string", "boolean"], "An expression that is true when there was something to report."),
    output={"description": "The run's result: any value, with templates."},
)
