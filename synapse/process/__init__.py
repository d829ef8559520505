"""What a process needs in order to start and keep running: home folder, keys, logging, Redis URL, timer and helpers."""
