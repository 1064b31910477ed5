"""Reads lines, and prints each word with a tab and a count of 1."""

import sys


def map_line(line):
    for word in line.split():
        yield word, 1


if __name__ == "__main__":
    # Bytes, so that input in any encoding passes through unharmed.
    for line in sys.stdin.buffer:
        for word, count in map_line(line):
            sys.stdout.buffer.write(b"%s\t%d\n" % (word, count))
