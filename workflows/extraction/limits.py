"""What reading one file may use."""

MEGABYTE = 1_000_000

CPU_SECONDS = 10
MEMORY_BYTES = 1024**3
SOURCE_BYTES = 25 * MEGABYTE
UNPACKED_BYTES = 250 * MEGABYTE
RESULT_BYTES = 50 * MEGABYTE  # As JSON. A template must still be able to read it.

ROWS = 100_000
CELLS = 5_000_000  # Of a sheet, from A1 to its last row and column, empty ones included.
DEPTH = 100

_TOO_BIG = "It may be too large, unpack to far more than its size, or be a sheet with a stray value far from its table."
OUT_OF_TIME = f"Reading this file was stopped at the limit of {CPU_SECONDS} seconds of work. {_TOO_BIG}"
OUT_OF_MEMORY = f"Reading this file needs more memory than the limit of {MEMORY_BYTES >> 30} GB. {_TOO_BIG}"
