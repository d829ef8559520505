"""Secrets at rest, under SYNAPSE_ENCRYPTION_KEYS: the first key encrypts, and any of them decrypts."""

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from synapse.errors import Conflict


def encrypt(secret: str) -> str:
    return _keys().encrypt(secret.encode()).decode()


def decrypt(encrypted: str) -> str:
    try:
        return _keys().decrypt(encrypted).decode()
    except InvalidToken:
        raise Conflict(
            "This secret was encrypted with a key that is not in SYNAPSE_ENCRYPTION_KEYS. "
            "Put the key back, or enter the secret again.",
            code="secret_unreadable",
        ) from None


def _keys() -> MultiFernet:
    try:
        return MultiFernet([Fernet(key) for key in settings.SYNAPSE_ENCRYPTION_KEYS])
    except ValueError as error:
        raise ImproperlyConfigured("Set SYNAPSE_ENCRYPTION_KEYS to Fernet keys, newest first.") from error
