"""Builds a user's programs against the installed numastream::mpi, and runs the example on three ranks."""

import collections
import os
import pathlib
import random
import re
import subprocess
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent


def call(*command):
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, check=False)


def must(*command):
    done = call(*command)
    assert done.returncode == 0, done.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        os.chdir(folder.name)
        must("cmake", "--install", os.environ["BUILD_FOLDER"], "--prefix", "prefix")
        must("cmake", "-S", HERE / "user", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder.name}/prefix")

    def test_the_example(self):
        must("cmake", "--build", "build", "--target", "unique_lines")
        lines = [f"line {number}\n" for number in random.Random(1).choices(range(3000), k=10_000)]
        pathlib.Path("a").write_text("".join(lines[:4000]))
        pathlib.Path("b").write_text("".join(lines[4000:]))
        done = call(HERE / "ranks", "3", "build/unique_lines", "out", "a", "b")
        if done.returncode == 77:
            self.skipTest("needs a network namespace")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertEqual(pathlib.Path("out").read_text(), "".join(sorted(set(lines))))
        self.assertIn(f"{len(set(lines))} distinct lines", done.stdout)

        # Only rank 0 lacks its file. A shell chooses it, since mpirun 5.0.7 crashes when given two commands.
        done = call(HERE / "ranks", "2", "sh", "-c",
                    '[ $OMPI_COMM_WORLD_RANK = 0 ] && file=missing || file=a; exec build/unique_lines out $file')
        self.assertEqual(done.returncode, 1)
        self.assertIn("missing: cannot open", done.stdout)

    def test_each_mistake_is_refused_with_its_reason(self):
        errors = re.findall(r"error: .*numastream: .*", call("cmake", "--build", "build", "--target", "mistakes").stdout)
        reasons = re.findall(r"^  // (.*)", (HERE / "user/mistakes.cpp").read_text(), re.MULTILINE)
        for reason, count in collections.Counter(reasons).items():
            self.assertEqual(sum(reason in error for error in errors), count, reason)


unittest.main()
