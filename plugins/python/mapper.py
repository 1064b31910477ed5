#!/usr/bin/env python3
"""Prints each word of standard input with a count of 1."""
import sys

lines = 0
for line in sys.stdin:
    lines += 1
    for word in line.split():
        print(f"{word}\t1")
print(f"reporter:counter:wordcount,lines,{lines}", file=sys.stderr)
