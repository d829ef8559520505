"""Tries what a run will need, ahead of its time, without writing or spending."""
