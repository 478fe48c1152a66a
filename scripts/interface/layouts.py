# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""For gdb: print the types and enumerators in an object's debug information.

The object has a variable "anchor", and one called export__NAME or inline__NAME
for each function whose type is wanted.
"""

import re
from collections.abc import Iterator

import gdb

AGGREGATES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)


def members(path: str, aggregate: gdb.Type, start: int) -> Iterator[str]:
    """Give a line for each member, and for those of the unnamed types inside."""
    for field in aggregate.fields():
        name = f"{path}.{field.name}" if field.name else path
        byte, bit = divmod(start + field.bitpos, 8)
        if field.type.code in AGGREGATES and not field.type.tag:
            yield from members(name, field.type, start + field.bitpos)
        elif field.bitsize:
            yield f"member {name}: {field.type}:{field.bitsize} at {byte}, bit {bit}"
        else:
            yield f"member {name}: {field.type} at {byte}"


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
        yield f"size {name}: {its_type.sizeof}"
        yield from members(name, its_type, 0)


def main() -> None:
    unit = gdb.lookup_global_symbol("anchor").symtab
    for symbol in (*unit.global_block(), *unit.static_block()):
        for line in describe(symbol):
            print(line)


main()
