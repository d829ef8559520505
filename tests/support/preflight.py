"""An API whose tokens can be revoked, and short ways to read what preflight found."""

from schedules.models import Schedule
from schedules.reporting import preflights
from tests.support.alerts import open_alerts, watch
from tests.support.http import Reply

KIND = "preflight_failed"
READS = "steps: [{id: read, http: {connection: crm, path: /contacts}}]"


class Service:
    """Its /me takes the tokens in `valid`, and echoes one that it refuses. With `down` set it answers 503."""

    def __init__(self, server):
        self.server, self.valid, self.down = server, {"first-token"}, False
        self.config = {"url": server.url, "auth": "bearer", "test_path": "/me"}
        server.on("/me", self._answer)

    @property
    def tried(self):
        """The token of each signed request."""
        return [token for token in map(_token, self.server.requests_to("/me")) if token]

    def _answer(self, request):
        if self.down:
            return Reply(503)
        if _token(request) in self.valid:
            return Reply(json={"ok": True})
        return Reply(401, json={"error": f"Revoked by Ada: {_token(request)}"})


def _token(request):
    return (request.headers["Authorization"] or "").removeprefix("Bearer ")


def faults_at(clock, when):
    """Make a pass at a time, or after a length of time, and return the open alerts' summaries."""
    clock.set(when) if ":" in when else clock.advance(when)
    watch()
    return [alert.summary for alert in open_alerts(KIND)]


def found(schedule):
    return {line.title: line.state for line in preflights.of(schedule, quoting=True).results}


def submit_the_form(client, **typed):
    """Make a schedule of the workflow `report`, leaving every other field of the admin's form as it is offered."""
    page = "/admin/schedules/schedule/add/"
    form = client.get(f"{page}?workflow=report").context["form"]
    offered = {field.html_name: field.value() for field in form if field.value() is not None}
    response = client.post(page, offered | {"name": "Nightly"} | typed)
    assert response.status_code == 302, response.context["form"].errors
    return Schedule.objects.latest("pk")
