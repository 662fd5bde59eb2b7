"""`numastream store`, checked against NumPy."""

import gzip
import unittest
from pathlib import Path

import numpy as np

from programs import ProgramTest

PLAIN_TYPES = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 bool".split()


class StoreTest(ProgramTest):
    def store(self, *arguments, **options):
        return self.run_program("bin/numastream", "store", *arguments, **options)

    def assert_same(self, path, expected):
        loaded = np.load(path)
        self.assertEqual((loaded.dtype, loaded.shape), (expected.dtype, expected.shape))
        self.assertTrue(loaded.tobytes() == expected.tobytes())

    def test_numbers_survive_every_format(self):
        for name in PLAIN_TYPES:
            with self.subTest(name):
                values = (np.random.default_rng(1).integers(-9999, 9999, 70001) / 7).astype(name)
                np.save("in.npy", values)
                self.store("convert", "in.npy", "a.nsc", "--compress")
                self.store("convert", "a.nsc", "a.txt")
                self.store("convert", "a.txt", "a.bin", "--type", name, "--byte-order", "big")
                self.assertTrue(np.array_equal(np.fromfile("a.bin", values.dtype.newbyteorder(">")), values))
                self.store("convert", "a.bin", "out.npy", "--type", name, "--byte-order", "big")
                self.assert_same("out.npy", values)

    def test_numpys_versions_byte_orders_and_shapes(self):
        for version in (1, 2, 3):
            for dtype, shape in ((">i4", (7,)), (">c16", (5,)), ("<f2", (6,)), (">f8", (4, 3)), ("<u8", (0,))):
                with self.subTest(version=version, dtype=dtype):
                    values = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
                    with open("in.npy", "wb") as file:
                        np.lib.format.write_array(file, values, (version, 0))
                    self.store("convert", "in.npy", "a.nsc", "--compress")
                    self.store("convert", "a.nsc", "out.npy")
                    self.assert_same("out.npy", values.astype(values.dtype.newbyteorder("<")))

    def test_arrays_that_cannot_be_read_say_why(self):
        for values, cause in ((np.zeros(2, "i4,f8"), "structured"), (np.array(["a"]), "not a number"),
                              (np.ones((2, 3)).T, "Fortran"), (np.array([None]), "not a number")):
            np.save("in.npy", values)
            self.assertIn(cause, self.store("info", "in.npy", status=1))
        np.savez("in.npz", a=[1])
        self.assertIn("unzip", self.store("info", "in.npz", status=1))

    def test_text_as_people_save_it(self):
        text = b'\xef\xbb\xbf 1.5,\r\n+2\t\r\n\r\n"-3e2"\r\nnan'
        for given in (text, gzip.compress(text)):
            self.assertEqual(self.store("convert", "-", "-", "--type", "float64", given=given), "1.5\n2\n-300\nnan\n")

    def test_a_bad_line_is_named_and_nothing_is_lost(self):
        Path("out.nsc").write_text("old")
        for line, cause in (("1,5", "is not one number"), ("1.5", "is not one number"), ("300", "is out of range")):
            Path("in.txt").write_text("1\n" * 9999 + line + "\nlater\n")
            message = self.store("convert", "in.txt", "out.nsc", "--type", "uint8", status=1)
            self.assertIn(f'in.txt: line 10000: "{line}" {cause}', message)
        self.assertIn("--type", self.store("convert", "in.txt", "out.nsc", status=1))
        self.assertIn("--to", self.store("convert", "in.txt", "out", "--type", "uint8", status=1))
        self.assertEqual(Path("out.nsc").read_text(), "old")

    def test_info_and_verify(self):
        np.arange(100000, dtype="i8").tofile("in.bin")
        self.store("convert", "in.bin", "a.nsc", "--type", "int64", "--offset", "8")
        self.assertRegex(self.store("info", "a.nsc"), r"type: +int64\nelements: +99999\n")
        self.assertIn("ok", self.store("verify", "a.nsc"))
        damaged = bytearray(Path("a.nsc").read_bytes())
        damaged[300000] ^= 1
        Path("b.nsc").write_bytes(damaged)
        self.assertIn("b.nsc: byte 262208: block 1", self.store("verify", "b.nsc", "a.nsc", status=1))

    def test_a_records_fields_are_shown_and_survive_conversion(self):
        self.store("convert", Path(__file__).resolve().parent / "golden/version-2.nsc", "a.nsc", "--compress")
        self.assertIn("{when: time_point<int64, 1/1>, path: {x: int16, y: int16}[2], weight: optional<float64>, "
                      "code: char[8]}", self.store("info", "a.nsc"))

    def test_other_programs_read_compressed_text(self):
        np.save("in.npy", np.arange(200000))
        self.store("convert", "in.npy", "out.txt.gz")
        self.assertTrue(np.array_equal(np.loadtxt("out.txt.gz"), np.arange(200000)))


if __name__ == "__main__":
    unittest.main()
