import sys

import pytest

import synapse
from synapse import cli


@pytest.mark.parametrize("spelling", ["version", "--version"])
def test_the_version_is_synapses_and_not_djangos(spelling, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["synapse", spelling])

    cli.main()

    assert capsys.readouterr().out == f"{synapse.__version__}\n"
