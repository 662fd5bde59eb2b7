"""Uses numastream as another project would, from outside the checkout.

BUILD_FOLDER names a finished build. CXX and CXXFLAGS are the user's compiler and flags.
"""

import functools
import hashlib
import json
import operator
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ["BUILD_FOLDER"]).resolve()
DIGESTS = (int.from_bytes(hashlib.sha256(n.to_bytes(8, "little")).digest(), "big") for n in range(100_000))
ANSWER = f"{functools.reduce(operator.xor, DIGESTS):064x}\n"


class UserProject(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = pathlib.Path(scratch.name)
        shutil.copytree(SOURCE / "tests/package/user", self.root, dirs_exist_ok=True)

    def call(self, *command, **variables):
        done = subprocess.run(command, cwd=self.root, env=os.environ | variables, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")
        return done.stdout

    def install(self):
        """Installs the build and then moves it, since nothing may depend on where it was put."""
        self.call("cmake", "--install", BUILD, "--prefix", self.root / "elsewhere")
        return (self.root / "elsewhere").rename(self.root / "prefix")

    def configure(self, *options):
        """Returns the command that will compile each file."""
        self.call("cmake", "-S", ".", "-B", "build", "-G", "Ninja", *options)
        units = json.loads((self.root / "build/compile_commands.json").read_text())
        return {pathlib.Path(unit["file"]).relative_to(self.root): unit["command"] for unit in units}

    def run_job_with_cmake(self, *options):
        self.assertNotRegex(self.configure(*options)[pathlib.Path("job.cpp")], r" -W(?!no-)")
        self.call("cmake", "--build", "build", "--parallel", "2")
        self.assertEqual(self.call("build/job"), ANSWER)

    def fetch_options(self):
        shutil.copytree(SOURCE, self.root / "origin", ignore=lambda folder, names: [
            name for name in names if pathlib.Path(folder) == SOURCE and name.startswith(("build", ".git", "results"))])
        git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        self.call(*git, "init", "--initial-branch=main")
        self.call(*git, "add", ".")
        self.call(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=numastream")
        return f"-DREPOSITORY={(self.root / 'origin').as_uri()}", "-DNUMASTREAM_STRICT=ON"


class Installed(UserProject):
    def test_find_package(self):
        prefix = self.install()
        self.assertIn("node", self.call(prefix / "bin/numastream", "topology").lower())
        self.run_job_with_cmake(f"-DCMAKE_PREFIX_PATH={prefix}")

    def test_a_missing_dependency_is_named(self):
        with self.assertRaisesRegex(AssertionError, r"(?s)NOT\s+FOUND.*cannot\s+find.*hwloc"):
            self.call("cmake", "-S", ".", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.install()}",
                      PKG_CONFIG_LIBDIR=self.root)

    def test_pkg_config(self):
        folder = next(self.install().rglob("numastream.pc")).parent
        flags = self.call("pkg-config", "--cflags", "--libs", "numastream", PKG_CONFIG_PATH=folder)
        self.assertNotIn(" -W", flags)
        self.call(os.environ["CXX"], *shlex.split(os.environ.get("CXXFLAGS", "")), "-std=c++20", "job.cpp", "-o", "job",
                  *shlex.split(flags))
        self.assertEqual(self.call("./job", LD_LIBRARY_PATH=folder.parent), ANSWER)


class Dependencies(UserProject):
    """Stands in for other distributions. scripts/portability builds against real releases."""

    def least_versions(self):
        text = (SOURCE / "cmake/libraries.cmake").read_text()
        return dict(re.findall(r"([\w-]+)>=([\d.]+)", text) + re.findall(r"find_headers\(([\w-]+) ([\d.]+)", text))

    def test_an_old_library_is_refused_with_the_version_needed(self):
        (self.root / "hwloc.pc").write_text("Name: hwloc\nDescription: before set_components\nVersion: 2.0.4\n")
        with self.assertRaisesRegex(AssertionError, rf"module\s+hwloc\s+{self.least_versions()['hwloc']}\s+or\s+later"):
            self.call("cmake", "-S", SOURCE, "-B", "build", "-G", "Ninja", PKG_CONFIG_PATH=self.root)

    def test_the_docs_give_each_least_version(self):
        page = (SOURCE / "docs/install.md").read_text()
        command = (SOURCE / "CMakeLists.txt").read_text() + (SOURCE / "experiments/command/CMakeLists.txt").read_text()
        for name, version in [*self.least_versions().items(), *re.findall(r"find_package\((\w+) ([\d.]+)", command)]:
            self.assertRegex(page, rf"`{name}`.*\| {re.escape(version)} \|")

    def test_the_queue_is_found_in_debian_13s_folder(self):
        folder = self.root / "other/include/concurrentqueue/moodycamel"
        folder.mkdir(parents=True)
        (folder / "concurrentqueue.h").write_text("#error this is the header of Debian 13\n")
        self.configure(f"-DCMAKE_PREFIX_PATH={self.install()};{self.root / 'other'}")
        with self.assertRaisesRegex(AssertionError, "this is the header of Debian 13"):
            self.call("cmake", "--build", "build")

    def test_sources_include_what_current_fmt_needs(self):
        for source in SOURCE.glob("experiments/**/*.[ch]pp"):
            text = source.read_text()
            self.assertFalse("<fmt/core.h>" in text, f"{source}: fmt 12 has fmt::format in <fmt/format.h> only")
            self.assertFalse("fmt::join" in text and "<fmt/ranges.h>" not in text, f"{source} needs <fmt/ranges.h>")


class Debian(UserProject):
    def test_package(self):
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("needs Debian's dpkg-dev")
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.root)
        [package] = self.root.glob("*.deb")
        depends = {entry.split()[0] for entry in self.call("dpkg-deb", "--field", package, "Depends").split(",")}
        self.assertLessEqual({"libtbb-dev", "libhwloc-dev", "libhwloc15", "libstdc++6"}, depends)
        self.call("dpkg-deb", "--extract", package, "unpacked")
        self.run_job_with_cmake(f"-DCMAKE_PREFIX_PATH={self.root / 'unpacked/usr'}")


class Docs(UserProject):
    def test_every_program(self):
        """A C++ block that is followed by an `output` block must print exactly that."""
        (self.root / "job.cpp").unlink()
        outputs = {}
        for page in [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]:
            blocks = re.findall(r"```cpp\n(.*?)```\n(?:\n```output\n(.*?)```)?", page.read_text(), re.DOTALL)
            for number, (code, output) in enumerate(blocks, 1):
                outputs[f"{page.stem}_{number}"] = output
                (self.root / f"{page.stem}_{number}.cpp").write_text(code)
        self.assertIn("README_1", outputs)

        flags = os.environ.get("CXXFLAGS", "") + " -Wall -Wextra -Werror"
        self.configure(f"-DCMAKE_PREFIX_PATH={self.install()}", f"-DCMAKE_CXX_FLAGS={flags}")
        self.call("cmake", "--build", "build", "--parallel", "2")
        for name, expected in outputs.items():
            with self.subTest(name):
                printed = self.call(f"build/{name}")
                if expected:
                    self.assertEqual(printed, expected)


class FetchPlan(UserProject):
    def test_only_the_library_is_built_and_nothing_is_installed(self):
        commands = self.configure(*self.fetch_options())
        self.assertNotIn(" -W", commands.pop(pathlib.Path("job.cpp")))
        self.assertEqual({file.parts[3] for file in commands}, {"src"})
        self.assertTrue(all("-Werror" in command for command in commands.values()))
        self.call("cmake", "--install", "build", "--prefix", "prefix")
        self.assertFalse((self.root / "prefix").exists())


class Fetched(UserProject):
    """Each of these compiles the whole library, so only scripts/portability runs them."""

    def test_static(self):
        self.run_job_with_cmake(*self.fetch_options())
        self.assertTrue(any(self.root.rglob("libnumastream.a")))

    def test_shared(self):
        self.run_job_with_cmake(*self.fetch_options(), "-DBUILD_SHARED_LIBS=ON")
        self.assertTrue(any(self.root.rglob("libnumastream.so")))


unittest.main()
