# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Print the API reference: kernel-doc's output as Markdown, header by header.

usage: api.py KERNEL_DOC, at the top of the checkout
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

HEADERS = ("ib_gsi", "ib_dgrm", "ib_mad", "ib_attributes", "ib_types", "ib_status", "gsi_class",
           "gsi_port", "gsi_query", "gsi_sa", "gsi_sa_records", "gsi_pm", "eq", "wheel", "fifo",
           "complib")
# These only include others, hold the version, or belong to the software fabric.
LEFT_OUT = ("gsi", "version", "softhca")
SOURCES = ("gsi", "pool", "wheel", "fifo")

INTRODUCTION = """\
# API reference

`make api` writes this page from the kernel-doc comments in the source: edit those.

`<iba/gsi.h>` includes every `ib_*.h` and `gsi_*.h` header. Constants, and the layouts of the
MAD headers, are in the headers themselves. `<iba/version.h>` has `IBA_GSI_VERSION` and, for
comparing, `IBA_GSI_VERSION_CODE`. [The software fabric](softhca.md) has a page of its own.

The context "any" means any that may take a `spinlock_t`. On a real-time kernel that is
[not every context](installing.md#real-time-kernels).
"""


def inline(text: str) -> str:
    """Turn reStructuredText's inline markup into Markdown's."""
    text = re.sub(r":c:type:`([^`<]*?)(?: *<[^`]*>)?`", r"`\1`", text)
    text = re.sub(r"``(.+?)``|\*\*(.+?)\*\*", lambda m: f"`{m[1] or m[2]}`", text)
    return re.sub(r"(?<![`\w])(<[\w/.]+>|\w+\(\))", r"`\1`", text)


def declared_name(declaration: str) -> str:
    """Give the name in a declaration of a type, a function, a parameter or a member."""
    return re.findall(r"[\w.]+", re.split(r"\((?!\*)|\[", declaration)[0])[-1]


def prototype(code: str) -> str:
    """Lay out a function's prototype in lines of 100 columns, broken after commas."""
    head, parameters = re.split(r" ?\((?!\*)", code.replace(" * ", " *"), maxsplit=1)
    lines = textwrap.wrap(re.sub(r"(?<!,) ", "\0", f"{head}({parameters}"), 100,
                          subsequent_indent=" " * (len(head) + 1), break_long_words=False)
    return "\n".join(lines).replace("\0", " ")


def bullets(text: str) -> str:
    """Turn a definition list into a bulleted one."""
    return "\n".join(f"- `{declared_name(term)}`: {inline(' '.join(meaning.split()))}"
                     for term, meaning in re.findall(r"^``(.+)``\n((?: +.*\n?|\n)*)", text, re.M)
                     if term != "void")


def convert(kind: str, signature: str, body: str) -> tuple[str, str]:
    """Give the name and the Markdown of one entry."""
    name = declared_name(signature)
    body = body.replace(".. container:: kernelindent", "").replace("**Typedef**: ", "")
    brief, *sections = re.split(r"^ *\*\*([A-Z][a-z]+)\*\*:*$", body, flags=re.M)
    code = prototype(signature) if kind == "function" else ""
    if kind == "macro" and (macro := re.match(r"\s*``(.*)``\n", brief)):
        code, brief = prototype(macro[1]), brief[macro.end():]
    parts = []
    for title, text in zip(sections[::2], sections[1::2]):
        text = textwrap.dedent(text).strip()
        if title == "Syntax":
            code = prototype(text.strip("`"))
        elif title == "Definition":
            code = re.sub(r"\{\n\}", "{ /* private */ }", text)
        elif title in ("Parameters", "Members", "Constants"):
            parts.append(bullets(text))
        elif title == "Description":
            parts.append(inline(text))
        else:
            parts.append(f"**{title}:** {inline(text)}")
    brief = inline(" ".join(brief.split()))
    kind = "typedef" if "**Syntax**" in body else kind
    heading = name if kind in ("function", "macro") else f"{kind} {name}"
    head = [f"### `{heading}`", f"{brief[0].upper()}{brief[1:]}."]
    if code:
        head.append(f"```c\n{code}\n```")
    return name, "\n\n".join(filter(None, head + parts))


def entries(kernel_doc: str, *paths: Path) -> dict[str, str]:
    """Give the Markdown of all that kernel-doc finds, by name. Its warnings are for make lint."""
    rst = subprocess.run([kernel_doc, "-rst", "-sphinx-version", "3.4", *paths],
                         check=True, capture_output=True, text=True).stdout
    fields = re.split(r"^\.\. c:(\w+):: (.*)\n", rst, flags=re.M)[1:]
    return dict(convert(*fields[i:i + 3]) for i in range(0, len(fields), 3))


def opening(source: str) -> str:
    """Give the comment with which a header starts."""
    comment = re.search(r"^/\*\n(.*?)^ \*/", source, re.M | re.S)
    lines = re.sub(r"^ \* ?", "", comment[1] if comment else "", flags=re.M).strip().splitlines()
    return "\n".join(line.expandtabs(4) if line.startswith("\t") else inline(line) for line in lines)


def main(kernel_doc: str) -> None:
    unlisted = {path.stem for path in Path("include/iba").glob("*.h")} - {*HEADERS, *LEFT_OUT}
    if unlisted:
        sys.exit(f"error: {__file__} does not list these headers: {' '.join(unlisted)}")
    defined = entries(kernel_doc, *sorted(path for top in SOURCES for path in Path(top).rglob("*.c")))
    index = ["| Header | Subject |", "|---|---|"]
    page = []
    for header in HEADERS:
        path = Path(f"include/iba/{header}.h")
        source = path.read_text()
        documented = entries(kernel_doc, path)
        subject = re.split(r"[.:]\s|\.$", " ".join(opening(source).split()))[0]
        index.append(f"| [`<iba/{header}.h>`](#iba{header}h) | {subject} |")
        page += [f"## `<iba/{header}.h>`", opening(source)]
        # In the header's order: its kernel-doc comments and its prototypes.
        for own, declared in re.findall(
                r"^/\*\*\n \* (?:\w+ )?(\w+)|^(?!static|typedef)\w[\w *]*?(\w+)\(", source, re.M):
            if declared and declared not in defined:
                sys.exit(f"error: {declared}(), in {path}, has no kernel-doc at its definition")
            page.append(documented[own] if own else defined[declared])
    print(INTRODUCTION, "\n".join(index), "", "\n\n".join(page), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
