import hashlib
import secrets
from datetime import datetime

from django.core.exceptions import ValidationError

from synapse import clock
from synapse.accounts import changes
from synapse.accounts.actors import Actor
from synapse.accounts.models import ApiKey, Member
from synapse.accounts.roles import rights_of


def mint(actor: Actor, *, name: str, roles: list[str], expires_at: datetime | None = None) -> tuple[ApiKey, str]:
    """Return the row, and the key itself, which cannot be shown again."""
    if actor.user is None or not rights_of(roles) <= actor.rights:
        raise ValidationError({"roles": "A key can have only roles that its maker has."})
    token = f"syn_{secrets.token_urlsafe(32)}"
    key = ApiKey(
        name=name,
        made_by=actor.user,
        roles=roles,
        prefix=token[:10],
        digest=digest(token),
        created_at=clock.now(),
        expires_at=expires_at,
    )
    return changes.save(actor, key), token


def revoke(actor: Actor, key: ApiKey) -> None:
    key.revoked_at = key.revoked_at or clock.now()
    changes.save(actor, key)


def authenticate(token: str) -> Actor | None:
    live = ApiKey.objects.filter(revoked_at=None, made_by__is_active=True).exclude(expires_at__lte=clock.now())
    key = live.filter(digest=digest(token)).select_related("organization", "made_by").first()
    if key is None:
        return None
    maker = Member.objects.filter(organization=key.organization, user=key.made_by).first()
    if maker is None:
        return None
    return Actor(key.organization, rights_of(key.roles) & rights_of(maker.roles), f"key:{key.pk}", key.made_by)


def digest(token: str) -> str:
    """Tokens are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()
