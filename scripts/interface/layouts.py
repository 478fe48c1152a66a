# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""For gdb: print what source code can rely on, of the types in an object's debug information.

The object has a variable "anchor", and one called export__NAME or inline__NAME
for each function whose type is wanted.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import gdb

AGGREGATES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
HEADERS = "".join(path.read_text() for path in Path("include/iba").glob("*.h"))


def private_names(tag: str) -> set[str]:
    """Give the members that follow kernel-doc's "private:" in a public type's definition."""
    found = re.search(rf"(?:struct|union) {tag} {{$(.*?)^}}", HEADERS, re.DOTALL | re.MULTILINE)
    body = found[1] if found else ""
    parts = re.findall(r"/\* private:.*?\*/(.*?)(?=/\* public:|\Z)", body, re.DOTALL)
    return set(re.findall(r"(\w+)\)?(?:[;:\[]|\()", "".join(parts)))


def members(path: str, aggregate: gdb.Type, private: set[str]) -> Iterator[str]:
    """Give a line for each member, and for those of the unnamed types inside.

    Source does not depend on an offset, but an initializer without names depends on the order.
    """
    for position, field in enumerate(aggregate.fields(), 1):
        name = f"{path}.{field.name}" if field.name else path
        if field.name in private:
            continue
        if field.type.code in AGGREGATES and not field.type.tag:
            yield from members(name, field.type, private)
        else:
            width = f":{field.bitsize}" if field.bitsize else ""
            yield f"member {name}: {field.type}{width}, number {position}"


def describe(symbol: gdb.Symbol) -> Iterator[str]:
    """Give the lines for one symbol."""
    name, its_type = symbol.name, symbol.type
    if function := re.fullmatch(r"(export|inline)__(\w+)", name):
        yield f"{function[1]} {function[2]}: {its_type.target()}"
    elif symbol.addr_class == gdb.SYMBOL_LOC_CONST:
        yield f"enumerator {name}: {int(symbol.value())}"
    elif symbol.addr_class != gdb.SYMBOL_LOC_TYPEDEF:
        return
    elif its_type.code == gdb.TYPE_CODE_TYPEDEF:
        yield f"typedef {name}: {its_type.target()}"
    elif its_type.code in AGGREGATES:
        yield from members(name, its_type, private_names(name))


def main() -> None:
    unit = gdb.lookup_global_symbol("anchor").symtab
    for symbol in (*unit.global_block(), *unit.static_block()):
        for line in describe(symbol):
            print(line)


main()
