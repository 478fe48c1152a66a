# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Flat profiles of a UML guest, whose modules' symbols perf cannot know."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

SHOWN = 40


def guest_symbols(directory: Path) -> list[tuple[int, str, str]]:
    """Address, name and module of each function."""
    lines = (line.split() for line in (directory / "kallsyms").read_text().splitlines())
    return sorted((int(address, 16), name, module[0].strip("[]") if module else "kernel")
                  for address, kind, name, *module in lines if kind in "tTwW")


def write_profiles(directory: Path, perf_script: Iterable[str]) -> None:
    """Counts the samples, lines of "time: address symbol (file)", in each job's rounds."""
    intervals = [(job, float(start), float(end)) for job, start, end in
                 map(str.split, (directory / "intervals").read_text().splitlines())]
    symbols = guest_symbols(directory)
    addresses = [symbol[0] for symbol in symbols]
    hits: Counter[tuple[str, str, str]] = Counter()
    for line in perf_script:
        time, address, name, *_ = line.split()
        module = "host"
        if 0 <= (index := bisect.bisect(addresses, int(address, 16)) - 1) and \
                int(address, 16) - addresses[index] < 0x10000:
            _, name, module = symbols[index]
        for job, start, end in intervals:
            if start <= float(time.rstrip(":")) <= end:
                hits[job, module, name.partition(".")[0]] += 1
    (directory / "profiles").write_text(
        "".join(f"{' '.join(place)} {count}\n" for place, count in hits.items()))


@dataclass
class Profile:
    """Samples, by function and by module."""

    functions: Counter[str] = field(default_factory=Counter)
    modules: Counter[str] = field(default_factory=Counter)


def shares(counter: Counter[str], most: int) -> list[tuple[str, float]]:
    return [(name, count / counter.total()) for name, count in counter.most_common(most)]


def read_profiles(directory: Path) -> dict[str, Profile]:
    profiles: dict[str, Profile] = defaultdict(Profile)
    for job, module, name, count in map(str.split,
                                        (directory / "profiles").read_text().splitlines()):
        profiles[job].functions[name] += int(count)
        profiles[job].modules[module] += int(count)
    return profiles


def print_profiles(directory: Path) -> None:
    for job, profile in read_profiles(directory).items():
        print(f"{job}: {profile.modules.total()} samples\n")
        for counter in (profile.functions, profile.modules):
            for name, share in shares(counter, SHOWN):
                print(f"{share:6.1%}  {name}")
            print()
