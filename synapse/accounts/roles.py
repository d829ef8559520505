"""What each role may do. Views ask for a right, never for a role."""

from collections.abc import Iterable
from enum import StrEnum

from django.db import models


class Role(models.TextChoices):
    VIEWER = "viewer", "Viewer"
    AUDITOR = "auditor", "Auditor"
    AUTHOR = "author", "Author"
    OPERATOR = "operator", "Operator"
    APPROVER = "approver", "Approver"
    ADMIN = "admin", "Admin"


class Right(StrEnum):
    READ = "read"
    READ_CONTENT = "read_content"  # Tasks, inputs, outputs, user ids, traces and messages.
    AUDIT = "audit"  # The audit log, members and API keys.
    AUTHOR = "author"
    OPERATE = "operate"
    APPROVE = "approve"
    HOLD_KEYS = "hold_keys"  # Make and revoke API keys of one's own, in the admin.
    ADMINISTER = "administer"


_RIGHTS: dict[str, set[Right]] = {
    Role.VIEWER: {Right.READ},
    Role.AUDITOR: {Right.READ, Right.READ_CONTENT, Right.AUDIT},
    Role.AUTHOR: {Right.READ, Right.READ_CONTENT, Right.AUTHOR, Right.HOLD_KEYS},
    Role.OPERATOR: {Right.READ, Right.READ_CONTENT, Right.OPERATE, Right.HOLD_KEYS},
    Role.APPROVER: {Right.READ, Right.READ_CONTENT, Right.APPROVE, Right.HOLD_KEYS},
    Role.ADMIN: set(Right),
}


def rights_of(roles: Iterable[str]) -> frozenset[Right]:
    return frozenset(right for role in roles for right in _RIGHTS[role])


def granting(right: Right) -> list[str]:
    return [str(role) for role, rights in _RIGHTS.items() if right in rights]
