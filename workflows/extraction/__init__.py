"""Reads text, rows, feeds and data out of files from outside, in helper processes.

A worker imports only `asking`. The readers and their libraries are loaded by a helper, when it first needs them.
"""
