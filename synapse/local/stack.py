"""All of Synapse on one machine: database, web, worker, clock and watchdog."""

import os
import shlex
import signal
import sys
import time
from contextlib import closing, nullcontext, suppress
from http.client import HTTPConnection, HTTPException
from types import FrameType

from synapse.local import environment, ports
from synapse.local.home import Home
from synapse.local.supervisor import Supervisor, say

POLL_SECONDS = 0.2


def run(home: Home, *, port: int, demo: bool) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    url = f"http://{ports.LOOPBACK}:{port}"
    _interrupt_on_signals()
    with suppress(KeyboardInterrupt), home.held(url=url):
        ports.require_free(port)
        postgres = environment.embedded_postgres(home, os.environ)
        env = environment.settle(home, os.environ, postgres=postgres, url=url)
        say(f"Starting Synapse, with its data in {home.folder if postgres else 'the database of DATABASE_URL'}.")
        with postgres.running() if postgres else nullcontext() as server, Supervisor(env) as supervisor:

            def keep_watch() -> None:
                time.sleep(POLL_SECONDS)
                if postgres and server and server.poll() is not None:
                    raise postgres.failure("has stopped")
                supervisor.restart_stopped()

            supervisor.complete("setup", _command("up_prepare", *(["--demo"] if demo else [])))
            if demo:
                supervisor.complete("demo", _command("demo_setup"))
            for name, command in _processes(port=port, demo=demo).items():
                supervisor.start(name, command)
            while not _answers(port):
                keep_watch()
            # Last, or its first pass would take the time that Synapse was stopped for a silent clock.
            supervisor.start("watchdog", _command("watchdog", "--every", "30s"))
            say(_welcome(home, env["SYNAPSE_PUBLIC_URL"]))
            while True:
                keep_watch()
    say("Synapse has stopped.")


def _processes(*, port: int, demo: bool) -> dict[str, list[str]]:
    return {
        **({"mail": _command("demo_mail")} if demo else {}),
        "web": _command("web", "--bind", f"{ports.LOOPBACK}:{port}", "--verbosity", "0"),
        "worker": _command("worker"),
        "clock": _command("scheduler_tick", "--every", "1s"),
    }


def _command(*arguments: str) -> list[str]:
    """Another command, by way of the script that started this one: `manage.py` or `synapse`."""
    return [sys.executable, sys.argv[0], *arguments]


def _answers(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(ports.LOOPBACK, port, timeout=5)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False


def _welcome(home: Home, url: str) -> str:
    if saved := home.sign_in():
        sign_in = f"  Email     {saved['email']}\n  Password  {saved['password']}\n  API key   in {home.sign_in_file}"
    else:
        reset = shlex.join(["env", f"SYNAPSE_HOME={home.folder}", *_command("changepassword", "EMAIL")])
        sign_in = f"Sign in with your own password. To set a new one, while Synapse runs:\n  {reset}"
    return f"\nSynapse is running at {url.rstrip('/')}/admin/\n\n{sign_in}\n\nPress Ctrl-C to stop.\n"


def _interrupt_on_signals() -> None:
    def interrupt(number: int, frame: FrameType | None) -> None:
        # make forwards the SIGTERM that its whole group gets. Only a person's second Ctrl-C means "hurry".
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
