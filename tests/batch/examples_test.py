"""The batch examples, checked against plain Python."""

import collections
import gzip
import os
import pty
import random
import signal
import struct
import subprocess
import unittest
from pathlib import Path
from unittest import mock

from programs import BUILD, ProgramTest

LOG_TOTALS = [BUILD / "examples/example_log_totals", "logs", "totals.csv"]


class LogTotalsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        Path("logs").mkdir()

    def test_totals_top_100_and_bad_rows(self):
        rng = random.Random(1)
        totals = collections.Counter()
        bad = {"a.log": {7: "oops", 20000: "t,,5"}, "b.log.gz": {3: "t,acme,1.5", 9: "t,\x1b[2J"}, "c.log": {}}
        for name, planted in bad.items():
            lines = []
            for number in range(1, 30001):
                customer, cents = f"customer {rng.randrange(500)}", rng.randint(-1000, 100000)
                lines.append(planted.get(number, f"2027-01-02T03:04:05,{customer},{cents}"))
                totals[customer] += 0 if number in planted else cents
            text = "\n".join(lines).encode()
            if name == "c.log":
                text = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n\r\n"
            Path("logs", name).write_bytes(gzip.compress(text, 1) if name.endswith(".gz") else text)
        done = subprocess.run(LOG_TOTALS, capture_output=True, text=True, check=True)
        self.assertEqual(done.stdout, "".join(f"{name},{cents}\n" for name, cents in totals.most_common(100)))
        self.assertEqual(Path("totals.csv").read_text(), "".join(f"{name},{totals[name]}\n" for name in sorted(totals)))
        self.assertEqual(done.stderr.splitlines(), [
            "4 errors",
            "  2 x std::invalid_argument: expected time,customer,cents",
            '    logs/a.log:7: "oops"',
            '    logs/b.log.gz:9: "t,\\x1b[2J"',
            "  1 x std::invalid_argument: the customer is missing",
            '    logs/a.log:20000: "t,,5"',
            "  1 x std::invalid_argument: the amount is not a whole number of cents",
            '    logs/b.log.gz:3: "t,acme,1.5"',
        ])

    def test_a_terminal_gets_a_bar_that_is_erased(self):
        Path("logs/a.log").write_text("t,acme,1\n" * 1000)
        screen, terminal = pty.openpty()
        subprocess.run(LOG_TOTALS, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        os.close(terminal)
        drawn = b""
        with open(screen, "rb", buffering=0) as shown:
            while not drawn.endswith(b"\r\x1b[K"):
                drawn += shown.read(4096)
        self.assertRegex(drawn.decode(), r"\[#{20}\] 100%  9.0 kB  .*B/s")

    def test_a_signal_stops_a_blocked_read_and_keeps_the_old_file(self):
        os.mkfifo("logs/live")
        Path("totals.csv").write_text("yesterday")
        for number in (signal.SIGINT, signal.SIGTERM):
            with subprocess.Popen(LOG_TOTALS, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
                with open("logs/live", "wb", buffering=0) as pipe:
                    pipe.write(b"t,acme,1\n")
                    job.send_signal(number)
                    self.assertEqual(job.wait(30), 128 + number)
                self.assertEqual(job.stdout.read(), b"")
            self.assertEqual(Path("totals.csv").read_text(), "yesterday")


class OtherExamplesTest(ProgramTest):
    def test_logistic_regression_finds_the_coefficients_whatever_the_workers(self):
        output = self.run_program("examples/example_logistic_regression")
        fitted = [float(line.split()[-1]) for line in output.splitlines()]
        for found, known in zip(fitted, (-0.5, 2, -1, 0.25), strict=True):
            self.assertAlmostEqual(found, known, delta=0.03)
        with mock.patch.dict(os.environ, NUMASTREAM_WORKERS="1"):
            self.assertEqual(self.run_program("examples/example_logistic_regression"), output)

    def test_enrich(self):
        rng = random.Random(3)
        products = [(rng.randrange(20), rng.randrange(1, 2**32)) for _ in range(1000)]
        orders = [(rng.randrange(300), rng.randrange(1000), rng.randint(1, 9)) for _ in range(50000)]
        Path("products").write_bytes(b"".join(struct.pack("=II", *each) for each in products))
        Path("orders").write_bytes(b"".join(struct.pack("=QII", *each) for each in orders))
        priced = [(who, what, count, products[what][0], products[what][1] * count) for who, what, count in orders]
        priced.sort(key=lambda each: (each[0], each[4]))
        expected = b"".join(struct.pack("=QIIQQ", *each) for each in priced)
        self.run_program("examples/example_enrich", "products", "orders", "out")
        self.assertEqual(Path("out").read_bytes(), expected)

        Path("orders").write_bytes(struct.pack("=QII", 1, 1000, 1))
        message = self.run_program("examples/example_enrich", "products", "orders", "out", status=1)
        self.assertIn("unknown product 1000", message)
        self.assertEqual(Path("out").read_bytes(), expected)

    def test_groceries(self):
        self.assertEqual(self.run_program("examples/example_groceries").split(), ["3", "6", "1", "5"])


class MergeFeedsTest(ProgramTest):
    def test_a_failing_producer_leaves_the_old_output(self):
        Path("a").write_text("3\n1\n")
        Path("b").write_text("2\n")
        self.run_program("examples/example_merge_feeds", "out", "a", "b")
        self.assertEqual(Path("out").read_text(), "1\n2\n3\n")
        Path("b").write_text("2\ntwo\n")
        self.assertIn("b: cannot read", self.run_program("examples/example_merge_feeds", "out", "a", "b", status=1))
        self.assertEqual(Path("out").read_text(), "1\n2\n3\n")


if __name__ == "__main__":
    unittest.main()
