from workflows.models import Connection

BOTH = """
- {kind: connection, key: web, type: web, config: {allowed_hosts: [Example.com, "*.example.org"]}}
- {kind: connection, key: api, type: http, config: {url: "https://example.com", auth: none, read_paths: [search]}}
"""


def test_lists_of_hosts_and_paths_are_applied_exported_and_then_unchanged(apply, export):
    assert "2 created" in apply(BOTH)

    assert Connection.objects.get(key="web").config == {"allowed_hosts": ["example.com", "*.example.org"]}
    assert Connection.objects.get(key="api").config["read_paths"] == ["/search"]
    assert apply(BOTH) == apply(export()) == "0 created, 0 changed, 0 deleted, 2 unchanged.\n"
