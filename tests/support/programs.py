"""The programs and fonts that tests need beside Python and PostgreSQL: where they are, and how to get those missing.

`make test` runs this module first. It installs Debian's packages as root or through sudo, and otherwise conda-forge's
into the checkout. What it cannot install is left to `tests.support.left_out`.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CONDA_PREFIX = Path(__file__).parents[2] / ".tools"
OFF_THE_PATH = [CONDA_PREFIX / "bin", Path("/usr/sbin")]  # Debian keeps pgbouncer in the second.


class Packages(NamedTuple):
    debian: str | None
    conda: str | None = None


PROGRAMS = {
    "chromium-headless-shell": Packages("chromium-headless-shell"),
    "curl": Packages("curl", "curl"),
    "fonts-noto-cjk": Packages("fonts-noto-cjk"),
    "fonts-noto-color-emoji": Packages("fonts-noto-color-emoji"),
    "fonts-noto-core": Packages("fonts-noto-core"),
    "jq": Packages("jq", "jq"),
    "mariadb-install-db": Packages("mariadb-server"),
    "mariadbd": Packages("mariadb-server"),
    "openssl": Packages("openssl", "openssl"),
    "pgbouncer": Packages("pgbouncer"),
    "ps": Packages("procps", "procps-ng"),
    "redis-server": Packages("redis-server", "redis-server"),
    "sshd": Packages("openssh-server", "openssh"),
    "tinyproxy": Packages("tinyproxy-bin"),
    "weed": Packages(None, "seaweedfs"),
}
# Fonts are found by one of their files.
FONTS = {
    "fonts-noto-cjk": "NotoSansCJK-Regular.ttc",
    "fonts-noto-color-emoji": "NotoColorEmoji.ttf",
    "fonts-noto-core": "NotoSansArabic-Regular.ttf",
}
FONT_FOLDER = Path("/usr/share/fonts")


def search_path():
    return os.pathsep.join([os.environ["PATH"], *map(str, OFF_THE_PATH)])


def find(name):
    font = next(FONT_FOLDER.rglob(FONTS[name]), None) if name in FONTS else None
    return str(font) if font else shutil.which(name, path=search_path())


def missing():
    return [name for name in PROGRAMS if not find(name)]


def command_to_add(names):
    debian = [PROGRAMS[name].debian for name in names if PROGRAMS[name].debian]
    conda = [PROGRAMS[name].conda for name in names if not PROGRAMS[name].debian]
    commands = [["sudo", "apt-get", "install", *debian]] if debian else []
    commands += [["micromamba", "create", "--prefix", ".tools", "--channel", "conda-forge", *conda]] if conda else []
    return " && ".join(map(shlex.join, commands))


def install():
    """Install what is missing, as far as this account may. A failure is shown, and stops nothing."""
    if (packages := [PROGRAMS[name].debian for name in missing() if PROGRAMS[name].debian]) and find("apt-get"):
        _install_from_debian(packages)
    if (packages := [PROGRAMS[name].conda for name in missing() if PROGRAMS[name].conda]) and find("micromamba"):
        _install_from_conda_forge(packages)


def _install_from_debian(packages):
    if os.geteuid() == 0:
        as_root = []
    elif find("sudo"):
        as_root = ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    else:
        return
    how = " through sudo, which may ask for your password" if as_root else ""
    print(f"The tests need {', '.join(packages)}. Installing with apt-get{how}.", flush=True)
    if as_root and not _succeeds([*as_root, "true"]):
        return
    apt_get = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    _succeeds([*apt_get, "update"])
    for package in packages:  # Together, one that this system does not offer would keep out the rest.
        _succeeds([*apt_get, "install", "--yes", "--no-install-recommends", package])


def _install_from_conda_forge(packages):
    print(f"The tests need {', '.join(packages)}. Installing from conda-forge into {CONDA_PREFIX}.", flush=True)
    verb = "install" if (CONDA_PREFIX / "conda-meta").exists() else "create"
    where = ["--prefix", str(CONDA_PREFIX), "--override-channels", "--channel", "conda-forge"]
    _succeeds(["micromamba", verb, "--quiet", "--yes", *where, *packages])


def _succeeds(command):
    return subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0


if __name__ == "__main__":
    install()
