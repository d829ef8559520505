import socket

import pytest

from synapse.local import environment, ports
from synapse.local.errors import CannotRun
from synapse.local.home import Home

URL = "http://127.0.0.1:8123"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


def saved(home):
    lines = home.settings_file.read_text().splitlines() if home.settings_file.exists() else []
    return dict(line.split("=", 1) for line in lines if not line.startswith("#"))


def start(home, **real_environment):
    given = saved(home) | real_environment
    postgres = environment.embedded_postgres(home, given)
    return postgres, environment.settle(home, given, postgres=postgres, url=URL)


def test_a_second_start_has_the_first_ones_keys_and_database(home):
    assert start(home) == start(home)


def test_the_database_moves_when_its_port_has_been_taken(home):
    first, _ = start(home)

    with socket.create_server((ports.LOOPBACK, first.port)):
        second, _ = start(home)

    assert second.port != first.port
    assert second.password == first.password
    assert saved(home)["DATABASE_URL"] == second.url


def test_a_database_url_given_once_is_not_used_by_the_next_start(home):
    embedded, _ = start(home)

    postgres, env = start(home, DATABASE_URL="postgres://me:secret@db.example.com/mine")

    assert (postgres, env["DATABASE_URL"]) == (None, "postgres://me:secret@db.example.com/mine")
    assert start(home)[0] == embedded


def test_what_a_person_wrote_in_the_file_is_kept_and_obeyed(home):
    home.settings_file.write_text("# Mine\nDATABASE_URL=postgres://db.example.com/mine\nREDIS_URL=redis://cache")

    postgres, _ = start(home)

    assert postgres is None
    assert home.settings_file.read_text().startswith(
        "# Mine\nDATABASE_URL=postgres://db.example.com/mine\nREDIS_URL=redis://cache\nSECRET_KEY="
    )


def test_a_key_from_the_environment_is_used_and_not_written_down(home):
    _, env = start(home, SECRET_KEY="mine")

    assert env["SECRET_KEY"] == "mine"
    assert "SECRET_KEY" not in saved(home)


def test_loopback_is_allowed_beside_the_networks_already_named(home):
    _, env = start(home, SYNAPSE_PRIVATE_NETWORKS="10.1.0.0/16")

    assert env["SYNAPSE_PRIVATE_NETWORKS"] == "10.1.0.0/16,127.0.0.0/8,::1/128"


def test_links_lead_to_the_chosen_port_unless_there_is_a_public_address(home):
    assert start(home)[1]["SYNAPSE_PUBLIC_URL"] == URL
    assert start(home, SYNAPSE_PUBLIC_URL="https://example.com")[1]["SYNAPSE_PUBLIC_URL"] == "https://example.com"


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(CannotRun, match="Set SYNAPSE_HOME"), Home(tmp_path / "file" / "home").held(url=URL):
        pass


@pytest.mark.parametrize("port", [-1, 0, 65536])
def test_a_port_that_does_not_exist_is_refused(port):
    with pytest.raises(CannotRun, match="from 1 to 65535"):
        ports.require_free(port)
