"""Runs the built programs in a scratch folder."""

import os
import pathlib
import subprocess
import tempfile
import unittest

BUILD = pathlib.Path(os.environ["BUILD_FOLDER"]).resolve()


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def run_program(self, program, *arguments, status=0, given=b""):
        """Returns what it printed, or its error message if it is meant to fail."""
        done = subprocess.run([BUILD / program, *arguments], input=given, capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return (done.stderr if status else done.stdout).decode()
