import pytest
from django.core.management import CommandError, call_command

from audit.models import Event

SOUND = "kind: tenant\nkey: north\n---\n"  # Three lines.
WORKFLOW = """kind: workflow
key: w
definition:{}

  # One step.
  steps:
    - id: a
      http:
        path: /
        connection: gone
"""


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("kind: tenant\nkey: a\nname: [", 6, "not valid YAML"),
        ("just words", 4, "starts with what it is"),
        ("key: a\nkind: tennant", 5, "Did you mean “tenant”"),
        ("key: a", 4, "has no kind"),
        ("kind: tenant\nname: A", 4, "Give this tenant a key"),
        ("kind: tenant\nkey: north", 4, "already given at shop.yaml:1"),
        ("kind: tenant\nkey: a\ntimezon: UTC", 6, 'Did you mean "timezone"'),
        ("kind: tenant\nkey: a\ntimezone: EST", 6, "America/"),
        ("- {kind: tenant, key: a}\n- kind: end_user\n  key: b\n  tenant: west", 7, 'has the key "west"'),
        ("kind: connection\nkey: a\ntype: ftp", 6, "type: "),
        ("kind: connection\nkey: a\ntype: http\nsecret: hunter2", 7, "Keep secrets out of files"),
        ("kind: connection\nkey: a\ntype: http\nconfig:\n  url: {env: NOT_SET}", 8, "NOT_SET is not set"),
        ("kind: workflow\nkey: a", 4, "Give the workflow"),
        (WORKFLOW.format(""), 13, "gone"),
        (WORKFLOW.format(" |"), 13, "gone"),
        ("kind: schedule\nkey: a\nname: A\ncron: '@daily'\nversion: latest\nworkflow: gone", 9, "gone"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line_and_nothing_is_applied(apply, text, line, says):
    with pytest.raises(CommandError) as refusal:
        apply(SOUND + text)

    first = str(refusal.value).splitlines()[1]
    assert first.startswith(f"shop.yaml:{line}: ")
    assert says in first
    assert "hunter2" not in first
    assert not Event.objects.exists()


def test_every_fault_is_reported_at_once(apply):
    with pytest.raises(CommandError) as refusal:
        apply("- {kind: tenant, key: a b}\n- {kind: tenant, key: b}\n- {kind: end_user, key: shared}")

    assert [line.split()[0] for line in str(refusal.value).splitlines()[1:]] == ["shop.yaml:1:", "shop.yaml:3:"]


def test_an_empty_file_prunes_nothing(apply):
    with pytest.raises(CommandError, match="nothing to apply"):
        apply("# Nothing yet.\n", "--prune")


def test_a_missing_file_or_organization_is_named(apply):
    with pytest.raises(CommandError, match=r"gone\.yaml: No such file"):
        call_command("apply", "gone.yaml", "--organization", "acme")
    with pytest.raises(CommandError, match="There are: acme"):
        apply(SOUND, organization="acne")


def test_an_unset_secret_is_one_fault_however_much_uses_the_connection(apply):
    connection = "{kind: connection, key: gone, type: http, config: {url: 'https://a.example'}, secret: {env: NOT_SET}}"

    with pytest.raises(CommandError) as refusal:
        apply(f"{connection}\n---\n{WORKFLOW.format('')}")

    assert str(refusal.value).splitlines()[1:] == [
        "shop.yaml:1: connection gone: The environment variable NOT_SET is not set."
    ]
    assert not Event.objects.exists()
