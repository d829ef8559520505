"""Log with the standard `logging` module. A line carries the ids in its `extra` and in structlog's context."""

import logging
import re
from functools import cached_property
from typing import Any

from django.core.exceptions import ImproperlyConfigured

OURS = ("audit", "ledger", "schedules", "synapse", "workflows")
LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR")

# Whoever has one of these addresses can use it, and Django and gunicorn quote the path of a request that fails.
_SECRET_IN_PATH = re.compile(
    r"(/connect/(?=syc_)|/webhooks/(?=[\w-]{30})|/sign-in/invitation/|/sign-in/reset/[\w-]+/)[\w-]+"
)


def configuration(*, style: str, level: str) -> dict[str, Any]:
    """The LOGGING setting.

    The level is for Synapse's own loggers. Below WARNING, HTTP libraries log URLs, and some URLs are secrets.
    """
    style, level = style.strip().lower(), level.strip().upper()
    if style not in ("json", "text"):
        raise ImproperlyConfigured("Set SYNAPSE_LOG_FORMAT to json or text.")
    if level not in LEVELS:
        raise ImproperlyConfigured(f"Set SYNAPSE_LOG_LEVEL to one of {', '.join(LEVELS)}.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"structured": {"()": Formatter, "as_json": style == "json"}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "structured"}},
        "root": {"handlers": ["console"], "level": "WARNING"},
        "loggers": {
            **{name: {"level": level} for name in OURS},
            # Django's warnings and the access log quote paths, and an invitation's path is a credential.
            "django": {"handlers": [], "level": "ERROR"},
            "gunicorn.access": {"handlers": [], "level": "WARNING"},
            "gunicorn.error": {"handlers": [], "level": "INFO", "propagate": True},
        },
    }


class Formatter(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        return _SECRET_IN_PATH.sub(r"\1[redacted]", self._structured.format(record))

    @cached_property
    def _structured(self) -> logging.Formatter:
        import structlog  # With the first line: a tick that has nothing to say does not pay for the import.

        return structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.ExtraAdder(["run_id", "schedule_id", "exception"]),
            ],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,  # Plain: the richer tracebacks print variables, secrets and all.
                structlog.processors.JSONRenderer()
                if self.as_json
                else structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
            ],
        )
