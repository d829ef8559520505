from django.contrib.auth.hashers import PBKDF2PasswordHasher


class QuickHasher(PBKDF2PasswordHasher):
    """Production's format, so that a real web process can check a password that a test set."""

    iterations = 1
