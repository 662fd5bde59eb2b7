"""The folders of include/numastream/detail and src stand in the order that docs/architecture.md lists them in."""

import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]


def documented_order():
    return re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes_by_file(*folders):
    """Each file under the name by which it is included, and the names that it includes."""
    return {path.relative_to(ROOT / folder).as_posix(): re.findall(r'^#include [<"](\S+\.hpp)[">]', path.read_text(), re.MULTILINE)
            for folder in folders for path in (ROOT / folder).rglob("*.?pp")}


def folder_of(name):
    """None for a public header, which stands as high as what it includes."""
    parts = name.removeprefix("numastream/").removeprefix("detail/").split("/")
    return parts[0] if len(parts) > 1 else None


def upward_includes(files, order):
    def reached(name):
        own = [each for each in files[name] if each in files]
        return {found for each in own for found in ([each] if folder_of(each) else reached(each))}

    return sorted((name, target) for name in files if folder_of(name) for target in reached(name)
                  if order.index(folder_of(target)) > order.index(folder_of(name)))


def private_uses(text):
    """The includes and names in a program's text that are not the library's API."""
    private_folder = "|".join(["numastream/detail", *documented_order()])
    return re.findall(rf'#include [<"](?:{private_folder})/[^">]*|\bdetail::\w+', text)


class Layout(unittest.TestCase):
    files = includes_by_file("include", "src")

    def test_the_docs_list_every_folder_once(self):
        self.assertCountEqual(documented_order(), {folder_of(name) for name in self.files} - {None})

    def test_no_folder_includes_a_later_one(self):
        self.assertEqual(upward_includes(self.files, documented_order()), [])

    def test_an_upward_include_is_found_behind_a_public_header(self):
        files = {"low/a.cpp": ["numastream/api.hpp"], "numastream/api.hpp": ["numastream/detail/high/b.hpp"],
                 "numastream/detail/high/b.hpp": []}
        self.assertEqual(upward_includes(files, ["low", "high"]), [("low/a.cpp", "numastream/detail/high/b.hpp")])

    def test_everything_else_is_under_detail(self):
        self.assertEqual([path.name for path in (ROOT / "include/numastream").iterdir() if path.is_dir()], ["detail"])

    def test_the_reference_lists_every_public_header(self):
        section = (ROOT / "docs/reference.md").read_text().split("## Headers")[1].split("\n## ")[0]
        self.assertEqual(set(re.findall(r"`(\w+\.hpp)`", section)),
                         {path.name for path in (ROOT / "include/numastream").glob("*.hpp")})

    def test_the_command_and_the_examples_use_only_the_api(self):
        paths = [path for folder in ("experiments/command", "examples") for path in (ROOT / folder).rglob("*.?pp")]
        self.assertTrue(paths)
        self.assertEqual([(path.name, use) for path in paths for use in private_uses(path.read_text())], [])

    def test_a_private_use_is_found(self):
        text = '#include "machine/pages.hpp"\n#include <numastream/stream.hpp>\nns::detail::run run;'
        self.assertEqual(private_uses(text), ['#include "machine/pages.hpp', "detail::run"])


if __name__ == "__main__":
    unittest.main()
