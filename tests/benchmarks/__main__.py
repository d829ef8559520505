"""make benchmark ARGS="burst idle --scale 0.1 --repeat 1" """

import argparse
import importlib
import json
import os
import pkgutil
import signal
import sys
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.benchmarks.settings"
django.setup()

from tests.benchmarks import bench, chart, report, rows  # noqa: E402


def main():
    for module in pkgutil.iter_modules(rows.__path__):
        importlib.import_module(f"{rows.__name__}.{module.name}")
    known = [name for name in rows.ORDER if name in rows.REGISTRY]
    parser = argparse.ArgumentParser(prog="make benchmark", description="Measure Synapse beside its peers.")
    usual = [name for name in known if name not in rows.ON_REQUEST]
    choices = f"Any of {', '.join(known)}. Default: all but {', '.join(rows.ON_REQUEST)}."
    parser.add_argument("rows", nargs="*", metavar="ROW", help=choices)
    parser.add_argument("--repeat", type=int, default=3, help="Trials of each measurement. The median counts.")
    parser.add_argument("--scale", type=float, default=1, help="Multiply every size, such as 0.1 for a quick look.")
    parser.add_argument("--peers", type=Path, help="The peers' virtual environment. Without it they are left out.")
    parser.add_argument("--out", type=Path, default=Path(".benchmarks"), help="Folder for results.json and chart.svg.")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(known):
        parser.error(f"No row is called {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    if options.repeat < 1 or options.scale <= 0:
        parser.error("--repeat and --scale must be above zero.")
    if options.peers and not (options.peers / "bin/python").exists():
        parser.error(f"{options.peers} is no virtual environment. `make benchmark` creates one.")

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Still stop the servers.
    options.out.mkdir(parents=True, exist_ok=True)
    with bench.running(options.repeat, options.scale, options.peers) as running:
        results = {"machine": report.machine(running), "scale": options.scale, "repeat": options.repeat, "rows": {}}
        for name in options.rows or usual:
            running.say(f"== {name}")
            results["rows"][name] = rows.measure(name, running)
            (options.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    (options.out / "chart.svg").write_text(chart.svg(results))
    print(report.table(results))


main()
