# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The part of scripts/bench.sh that plans the jobs and reports on their samples."""

import argparse
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

from hotspots import print_profiles, read_profiles, write_profiles
from plan import JOBS, Job
from plots import plot_bursts, plot_losses
from samples import Samples
from tables import JUDGED, TABLES, hotspots, markdown, measured, missed, score

PROFILED_ROUNDS = 3


def matching_jobs(patterns: str, guest: str) -> dict[str, Job]:
    """Without patterns, the jobs that the guest runs unasked."""
    wanted = patterns.replace(",", " ").split()
    if not wanted:
        return {name: job for name, job in JOBS.items() if guest in job.guests}
    for pattern in wanted:
        if not any(fnmatch(name, pattern) for name in JOBS):
            sys.exit(f"error: no job matches '{pattern}'; there are: {' '.join(JOBS)}")
    # UML has no kprobes to count with.
    return {name: job for name, job in JOBS.items() if any(fnmatch(name, p) for p in wanted)
            and (job.kind != "counts" or guest == "emulated")}


def lone_subject(what: str) -> Job:
    name, _, label = what.partition("/")
    if name not in JOBS or JOBS[name].kind != "time":
        timed = (name for name, job in JOBS.items() if job.kind == "time")
        sys.exit(f"error: '{name}' is not one of the timed jobs: {' '.join(timed)}")
    subjects = JOBS[name].subjects
    label = label or next(iter(subjects))
    if label not in subjects:
        sys.exit(f"error: {name} has no subject '{label}'; there are: {' '.join(subjects)}")
    subject = subjects[label]
    return Job({label: subject.but(rounds=subject.args["rounds"] * PROFILED_ROUNDS)})


def plan(args: argparse.Namespace) -> None:
    if args.only:
        jobs = {what: lone_subject(what) for what in args.only.replace(",", " ").split()}
    else:
        jobs = matching_jobs(args.filter, "emulated" if args.emulated else "native")
    for name, job in jobs.items():
        print(job.kind, name, " ; ".join(s.spell(args.emulated) for s in job.subjects.values()))


def report(args: argparse.Namespace) -> None:
    """The guest that the targets are for comes last."""
    for s in sorted(map(Samples, args.directories), key=lambda s: s.kernel == JUDGED):
        print(f"\n{s.kernel} ({s.release}) on {s.machine}\n")
        for table in TABLES.values():
            if len(rows := list(table(s))) > 1:
                print(markdown(rows))
        if s.kernel == JUDGED and measured(s):
            print(score(s))


def misses(args: argparse.Namespace) -> None:
    for s in map(Samples, args.directories):
        if s.kernel == JUDGED:
            print(*(target.name for target in missed(s)))


def publish(args: argparse.Namespace) -> None:
    """Fills each pair of lines "<!-- table kernel -->" and "<!-- end -->" in the page."""
    guests = {s.kernel: s for s in map(Samples, args.directories)}

    def text(table: str, s: Samples) -> str:
        if table == "hotspots":
            return markdown(list(hotspots(s, read_profiles(args.profiles)))) if missed(s) \
                else "No target is missed.\n"
        rows = markdown(list(TABLES[table](s)))
        if table != "targets":
            return rows
        outcome = f"{score(s)}. " if s.kernel == JUDGED else ""
        return f"{rows}\n{outcome}Linux {s.release}; host: {s.machine}.\n"

    def fill(match: re.Match[str]) -> str:
        if match[3] not in guests:
            return match[0]
        return f"{match[1]}\n{text(match[2], guests[match[3]])}\n{match[4]}"

    args.page.write_text(re.sub(r"(<!-- (\w+) (\S+) -->\n).*?(<!-- end -->)", fill,
                                args.page.read_text(), flags=re.DOTALL))
    if JUDGED in guests:
        plot_bursts(guests[JUDGED], args.page.with_name("performance-burst.svg"))
        plot_losses(guests[JUDGED], args.page.with_name("performance-loss.svg"))


def attribute(args: argparse.Namespace) -> None:
    write_profiles(args.directory, sys.stdin)


def profile(args: argparse.Namespace) -> None:
    print_profiles(args.directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    commands = {run: subparsers.add_parser(run.__name__)
                for run in (plan, report, misses, publish, attribute, profile)}
    for run, command in commands.items():
        command.set_defaults(run=run)
    commands[plan].add_argument("--emulated", action="store_true")
    commands[plan].add_argument("--filter", default="")
    commands[plan].add_argument("--only")
    commands[publish].add_argument("page", type=Path)
    commands[publish].add_argument("profiles", type=Path)
    for run in (report, misses, publish):
        commands[run].add_argument("directories", type=Path, nargs="+")
    for run in (attribute, profile):
        commands[run].add_argument("directory", type=Path)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
