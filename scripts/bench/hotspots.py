# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A flat profile of a UML guest, whose modules' symbols perf cannot know."""

import bisect
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

SHOWN = 40


def guest_symbols(directory: Path) -> list[tuple[int, str, str]]:
    """Address, name and module of each function."""
    lines = (line.split() for line in (directory / "kallsyms").read_text().splitlines())
    return sorted((int(address, 16), name, module[0].strip("[]") if module else "kernel")
                  for address, kind, name, *module in lines if kind in "tTwW")


def print_profile(directory: Path, perf_script: Iterable[str]) -> None:
    """Of the samples, lines of "time: address symbol (file)", that fall in the rounds."""
    start, end = map(float, (directory / "interval").read_text().split())
    symbols = guest_symbols(directory)
    addresses = [symbol[0] for symbol in symbols]
    functions: Counter[str] = Counter()
    modules: Counter[str] = Counter()
    for line in perf_script:
        time, address, name, *_ = line.split()
        if not start <= float(time.rstrip(":")) <= end:
            continue
        module = "host"
        if 0 <= (index := bisect.bisect(addresses, int(address, 16)) - 1) and \
                int(address, 16) - addresses[index] < 0x10000:
            _, name, module = symbols[index]
        functions[f"{name} [{module}]"] += 1
        modules[module] += 1
    for counter in (functions, modules):
        for name, count in counter.most_common(SHOWN):
            print(f"{count / modules.total():6.1%}  {name}")
        print()
    print(f"{modules.total()} samples in {end - start:.1f} s")
