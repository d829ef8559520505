#!/usr/bin/env python3
from synapse.cli import main

if __name__ == "__main__":
    main()
