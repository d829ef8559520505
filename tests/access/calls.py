"""Every operation of the API, with a request that it accepts."""

from dataclasses import dataclass
from functools import cache
from re import sub

from drf_spectacular.generators import SchemaGenerator

from schedules.models import Schedule
from tests.access import routes
from workflows.models import Approval, Run

WINDOW = {"start": "2027-01-01T00:00:00Z", "end": "2027-01-02T00:00:00Z"}


@cache
def schema():
    return SchemaGenerator().get_schema(public=True)


@cache
def _operations():
    paths = schema()["paths"]
    return {sub(r"\{\w+\}", "*", path).removeprefix("/api/v1/"): each for path, each in paths.items()}


@dataclass(frozen=True)
class Call:
    method: str
    route: routes.Route

    def __str__(self):
        return f"{self.method} {self.route.name}"

    @property
    def fields(self):
        """Name → schema, of the query or else the body."""
        operation = _operations()[self.route.name][self.method.lower()]
        if self.method == "GET":
            return {each["name"]: each["schema"] for each in operation.get("parameters", []) if each["in"] == "query"}
        if "requestBody" not in operation:
            return {}
        name = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        return schema()["components"]["schemas"][name]["properties"]

    def body(self, world):
        schedule, approval = str(world.row(Schedule).pk), str(world.row(Approval).pk)
        first_run = str(world.row(Run).pk)
        needed = {
            "POST apply/": {"files": {"a.yaml": "{kind: cost_center, key: applied}"}},
            "POST approvals/approve/": {"ids": [approval]},
            "POST approvals/reject/": {"ids": [approval]},
            "POST approvals/*/edit/": {"content_hash": world.row(Approval).content_hash},
            "POST approvals/*/hand-over/": {"to": f"approver@{world.key}.example.com"},
            "POST deliveries/*/resolve/": {"resolution": "arrived"},
            "POST connections/*/test/": {"owner": world.tenant},
            "POST connections/*/connect-link/": {"owner": world.tenant},
            "PUT connections/*/credentials/*/*/": {"secret": "another"},
            "PUT members/*/": {"roles": ["viewer"]},
            "POST runs/bulk-retry/": {"runs": [first_run]},
            "POST schedules/*/backfill/": WINDOW,
            "POST schedules/*/enable/": {"revision": 1},
            "GET schedules/*/explain/": {"at": WINDOW["start"]},
            "POST schedules/bulk-disable/": {"schedules": [schedule]},
            "POST schedules/bulk-enable/": {"schedules": [{"id": schedule, "revision": 1}]},
            "POST schedules/bulk-repin/": {"schedules": [schedule]},
            "POST schedules/preview/": {"cron": "0 9 * * *"},
            "POST tools/*/review/": {"fingerprint": "0", "read_only": True},
            "POST triggers/*/enable/": {"revision": 1},
            "POST workflows/*/describe/": {"sentence": "Say hello"},
            "POST workflows/*/backtests/": {"runs": [first_run]},
            "POST workflows/*/rollback/": {"version": 1},
            "POST write-offs/": {"reason": "Not billed"},
        }
        if str(self) in needed:
            return needed[str(self)]
        first = world.created.get(self.route.name.removesuffix("*/"), {})
        if self.method == "POST":
            return first | {name: f"new-{first[name]}" for name in ("key", "email") if name in first}
        return first if self.method == "PUT" else {}


def every():
    return [Call(method, route) for route in routes.of_the_api() for method in route.methods]


def references(world):
    """Field or filter → a value that names a row of this world."""
    key, schedule, run = world.key, str(world.row(Schedule).pk), str(world.row(Run).pk)
    return {
        **dict.fromkeys(["tenant", "owner"], world.tenant),
        **dict.fromkeys(["acts_as", "end_user", "subject"], world.end_user),
        **dict.fromkeys(["run", "parent"], run),
        **dict.fromkeys(["schedule", "subject_id"], schedule),
        "tenants": [world.tenant],
        "end_users": [world.end_user],
        "budget": f"{key}-each",
        "cost_center": f"{key}-center",
        "connection": f"{key}-ai",
        "model": f"{key}-model",
        "workflow": f"{key}-workflow",
        "calendar": f"{key}-calendar",
        "ids": [str(world.row(Approval).pk)],
        "runs": [run],
        "schedules": [schedule],
    }
