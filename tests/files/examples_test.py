"""The examples that read files, checked against plain Python."""

import collections
import gzip
import random
import unittest
from pathlib import Path

from programs import ProgramTest


class ExamplesTest(ProgramTest):
    def test_stations(self):
        rng = random.Random(1)
        names = ["A", "São Paulo", "St. John's", "x-1", "Las Palmas de Gran Canaria"]
        readings = [(rng.choice(names), rng.randint(-999, 999)) for _ in range(100000)]
        text = "".join(f"{name};{tenths / 10:.1f}\n" for name, tenths in readings).encode()
        expected = ""
        for name in sorted(names):
            own = [tenths for station, tenths in readings if station == name]
            expected += f"{name};{min(own) / 10:.1f};{sum(own) / len(own) / 10:.2f};{max(own) / 10:.1f}\n"
        Path("plain.txt").write_bytes(text)
        Path("windows.gz").write_bytes(gzip.compress(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n", 1))
        for path in ("plain.txt", "windows.gz", "-"):
            self.assertEqual(self.run_program("examples/example_stations", path, given=text), expected)

    def test_stations_refuses_other_lines(self):
        for line in ("A;1", "A;1,5", "A;123.4", "A;1.25", "A 1.2", "-12.3", "A;--1.0"):
            self.assertIn(line, self.run_program("examples/example_stations", "-", given=line.encode(), status=1))

    def test_word_count(self):
        rng = random.Random(2)
        words = [f"wörd{int(rng.paretovariate(0.5))}" for _ in range(100000)]
        Path("book.txt").write_bytes("".join(word + rng.choice([" ", ", ", ".\n", "\t"]) for word in words).encode())
        expected = "".join(f"{count} {word}\n" for word, count in collections.Counter(words).most_common(20))
        self.assertEqual(self.run_program("examples/example_word_count", "book.txt"), expected)


if __name__ == "__main__":
    unittest.main()
