"""What one run of a `code` step may use."""

MEGABYTE = 1024 * 1024

SOURCE_CHARACTERS = 100_000
CPU_SECONDS = 5
MEMORY_BYTES = 256 * MEGABYTE
RESULT_BYTES = 32 * MEGABYTE
RESULT_DEPTH = 100
DIGITS = 1000  # Of a decimal in the result, as in templates.
PRINTED_CHARACTERS = 10_000

OUT_OF_TIME = f"The code was stopped after {CPU_SECONDS} seconds of work. Make its loops smaller."
OUT_OF_MEMORY = f"The code needs more than its {MEMORY_BYTES // MEGABYTE} MB of memory. Make what it builds smaller."
