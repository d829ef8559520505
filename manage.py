#!/usr/bin/env python3
import os
from pathlib import Path

from synapse.cli import main

if __name__ == "__main__":
    # Where `make run` keeps its database and keys.
    if (home := Path(__file__).resolve().with_name(".synapse")).is_dir():
        os.environ.setdefault("SYNAPSE_HOME", str(home))
    main()
