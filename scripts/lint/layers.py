# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""usage: layers.py SOURCES OBJECTS

Checks that the parts of iba_gsi.ko depend on each other only downward, and prints
what does not. OBJECTS has the object of each C file of SOURCES, at the same path.

A file refers to another if its object needs a symbol of the other's, or if it uses
an inline function or a macro with arguments from the other, which leaves no symbol.
name.c and name.h count as one file.
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

# From the top down. The folders of one row are level with each other.
LAYERS = (
    ("gsi",),
    ("gsi/client",),
    ("gsi/api",),
    ("gsi/agent",),
    ("gsi/xact",),
    ("gsi/rmpp",),
    ("gsi/sched",),
    ("gsi/link",),
    ("gsi/base",),
    ("pool",),
    ("wheel", "fifo"),
)
DEPTH = {Path(folder): depth for depth, row in enumerate(LAYERS) for folder in row}
WITHOUT_RDMA = {Path("pool"), Path("wheel"), Path("fifo")}
LARGEST_CIRCLE = 3

COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.S)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"]+)[>"]', re.M)
INLINE = re.compile(r"^(?:static\s+\w*inline\b[^(;]*?|#[ \t]*define[ \t]+)(\w+)\(", re.M)

# The names by which the first file of a pair refers to the second.
References = dict[tuple[Path, Path], set[str]]


@dataclass
class Source:
    includes: set[Path]  # a kernel header as it is spelt, ours by their paths
    inlines: set[str]
    words: set[str]


def read_source(root: Path, path: Path) -> Source:
    text = (root / path).read_text()
    code = COMMENT_OR_STRING.sub(" ", text)
    includes = set()
    for name in INCLUDE.findall(text):
        places = (Path(os.path.normpath(base / name)) for base in (path.parent, Path("include"), Path()))
        includes.add(next((place for place in places if (root / place).is_file()), Path(name)))
    return Source(includes, set(INLINE.findall(code)), set(re.findall(r"\w+", code)))


def reachable(graph: Mapping[Path, Set[Path]], start: Path) -> set[Path]:
    seen, todo = {start}, [start]
    while todo:
        new = graph.get(todo.pop(), set()) - seen
        seen |= new
        todo += new
    return seen


def symbol_references(objects: Path, files: list[Path]) -> References:
    by_object = {str(path.with_suffix(".o")): path for path in files if path.suffix == ".c"}
    listing = subprocess.run(["nm", "--extern-only", "--print-file-name", "--portability", *by_object],
                             cwd=objects, stdout=subprocess.PIPE, text=True, check=False)
    if listing.returncode:
        sys.exit("the layers cannot be checked until every file compiles")

    owners, needs = {}, []
    for line in listing.stdout.splitlines():
        name, symbol, kind = line.split()[:3]
        path = by_object[name.removesuffix(":")]
        if kind in "Uvw":
            needs.append((path, symbol))
        else:
            owners[symbol] = path

    references: References = defaultdict(set)
    for path, symbol in needs:
        if symbol in owners:
            references[path, owners[symbol]].add(symbol)
    return references


def listed(names: Set[str]) -> str:
    return ", ".join(sorted(names))


def circles(references: References) -> Iterator[str]:
    """Describes each strongly connected component that is too large."""
    merged: References = defaultdict(set)
    graph = defaultdict(set)
    for (user, owner), names in references.items():
        user, owner = user.with_suffix(""), owner.with_suffix("")
        if user != owner:
            merged[user, owner] |= names
            graph[user].add(owner)

    reach = {file: reachable(graph, file) for file in graph}
    components = {tuple(sorted(other for other in reach[file] if file in reach.get(other, ())))
                  for file in graph}
    for files in sorted(components):
        if len(files) <= LARGEST_CIRCLE:
            continue
        yield f"a circle of {len(files)} files, where {LARGEST_CIRCLE} is the most: {' '.join(map(str, files))}"
        for (user, owner), names in sorted(merged.items()):
            if user in files and owner in files:
                yield f"\t{user} -> {owner}: {listed(names)}"


def is_upward(user: Path, owner: Path) -> bool:
    return owner.parent in DEPTH and DEPTH[owner.parent] < DEPTH[user.parent]


def findings(root: Path, objects: Path) -> Iterator[str]:
    def files_in(folder: str) -> list[Path]:
        return [path.relative_to(root) for path in (root / folder).rglob("*.[ch]")]

    files = sorted(path for top in {folder.parts[0] for folder in DEPTH} for path in files_in(top))
    strays = [path for path in files if path.parent not in DEPTH]
    if strays:
        yield from (f"{path}: {path.parent}/ is not among the LAYERS of {sys.argv[0]}" for path in strays)
        return

    sources = {path: read_source(root, path) for path in files + files_in("include")}
    includes = {path: source.includes for path, source in sources.items()}
    references = symbol_references(objects, files)
    for path in files:
        for header in sorted(includes[path]):
            if is_upward(path, header):
                yield f"{path}: includes {header}, which is above it"
        for header in sorted(reachable(includes, path)):
            if header.parts[0] == "rdma" and path.parent in WITHOUT_RDMA:
                yield f"{path}: brings in <{header}>, but {path.parent}/ is free of RDMA"
            if header in files and (used := sources[header].inlines & sources[path].words):
                references[path, header] |= used

    for (user, owner), names in sorted(references.items()):
        if is_upward(user, owner):
            yield f"{user}: refers to {owner}, which is above it: {listed(names)}"
    yield from circles(references)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    found = list(findings(Path(sys.argv[1]), Path(sys.argv[2])))
    for line in found:
        print(line)
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
