"""Run these tests with: python3 -m unittest"""

import unittest

from mapper import map_line
from reducer import reduce_lines


class WordCountTest(unittest.TestCase):
    def test_mapper_emits_each_word(self):
        got = list(map_line(b"to be  to\n"))
        self.assertEqual(got, [(b"to", 1), (b"be", 1), (b"to", 1)])

    def test_reducer_adds_up_each_word(self):
        got = list(reduce_lines([b"be\t1\n", b"to\t1\n", b"to\t2\n"]))
        self.assertEqual(got, [(b"be", 1), (b"to", 3)])


if __name__ == "__main__":
    unittest.main()
