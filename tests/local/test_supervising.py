import os

import pytest

from synapse.local import supervisor as supervision
from synapse.local.errors import CannotRun
from synapse.local.supervisor import Supervisor
from tests.support.processes import wait_until


def shell(script):
    return ["sh", "-c", script]


def test_a_failed_step_stops_the_start_with_its_output_shown(capsys):
    with pytest.raises(CannotRun, match="The setup step failed"), Supervisor(os.environ) as supervisor:
        supervisor.complete("setup", shell("echo no tables >&2; exit 1"))

    assert capsys.readouterr().out == "setup    | no tables\n"


def test_a_process_that_keeps_stopping_is_given_up_on(capsys):
    with pytest.raises(CannotRun, match="The clock process keeps stopping"), Supervisor(os.environ) as supervisor:
        supervisor.start("clock", shell("echo broken; exit 3"))
        wait_until(supervisor.restart_stopped)

    assert capsys.readouterr().out.count("clock    | broken") == 3


def test_a_process_may_finish_its_work_before_it_stops(tmp_path, capsys):
    with Supervisor(os.environ) as supervisor:
        script = f"trap 'sleep 0.2; echo handed back; exit' TERM; touch '{tmp_path}/up'; while :; do sleep 0.05; done"
        supervisor.start("worker", shell(script))
        wait_until((tmp_path / "up").exists)

    assert "worker   | handed back" in capsys.readouterr().out


def test_a_process_that_will_not_stop_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(supervision, "GRACE_SECONDS", 0.1)
    pid = tmp_path / "pid"
    with Supervisor(os.environ) as supervisor:
        supervisor.start("worker", shell(f"trap '' TERM; echo $$ > '{pid}'; exec sleep 600"))
        wait_until(lambda: pid.exists() and pid.read_text())

    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
