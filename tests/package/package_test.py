"""Installs the build, and from a project outside it compiles and runs every C++ block of the README and the docs.

A block that is followed by an `output` block must print exactly that.
"""

import pathlib
import re
import subprocess
import sys
import tempfile

source, build = map(pathlib.Path, sys.argv[1:3])
compiler, flags = sys.argv[3:5]

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(numastream 0.1 REQUIRED)
foreach(name {names})
  add_executable(${{name}} ${{name}}.cpp)
  target_compile_options(${{name}} PRIVATE -Wall -Wextra -Werror)
  target_link_libraries(${{name}} PRIVATE numastream::numastream)
endforeach()
"""


def run(*command, folder=None):
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command} failed with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


with tempfile.TemporaryDirectory() as scratch:
    root = pathlib.Path(scratch)
    run("cmake", "--install", build, "--prefix", root / "prefix")
    assert "node" in run(root / "prefix/bin/numastream", "topology").lower()

    outputs = {}
    for page in [source / "README.md", *sorted(source.glob("docs/*.md"))]:
        blocks = re.findall(r"```cpp\n(.*?)```\n(?:\n```output\n(.*?)```)?", page.read_text(), re.DOTALL)
        for number, (code, output) in enumerate(blocks, 1):
            outputs[f"{page.stem}_{number}"] = output
            (root / f"{page.stem}_{number}.cpp").write_text(code)
    assert "README_1" in outputs

    (root / "CMakeLists.txt").write_text(PROJECT.format(names=" ".join(outputs)))
    run("cmake", "-S", root, "-B", root / "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={root / 'prefix'}",
        f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={flags}")
    run("cmake", "--build", root / "build", "--parallel", "2")
    for name, expected in outputs.items():
        printed = run(root / "build" / name, folder=root)
        if expected and printed != expected:
            sys.exit(f"{name} printed:\n{printed}\nbut its page says:\n{expected}")
    print(f"ran {len(outputs)} programs")
