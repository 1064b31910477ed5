"""Reads words and counts, sorted by word, and prints each word's total."""

import sys
from itertools import groupby


def reduce_lines(lines):
    pairs = (line.split(b"\t", 1) for line in lines)
    for word, group in groupby(pairs, key=lambda pair: pair[0]):
        yield word, sum(int(count) for _, count in group)


if __name__ == "__main__":
    for word, total in reduce_lines(sys.stdin.buffer):
        sys.stdout.buffer.write(b"%s\t%d\n" % (word, total))
