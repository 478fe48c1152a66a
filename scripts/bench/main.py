# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The part of scripts/bench.sh that plans the jobs and reports on their samples."""

import argparse
import re
import sys
from fnmatch import fnmatch
from pathlib import Path

from hotspots import print_profile
from plan import JOBS, Job
from plots import plot_bursts, plot_losses
from samples import Samples
from tables import TABLES, markdown, score

PROFILED_ROUNDS = 10
PLOTTED = "uml-6.12-plain"


def matching_jobs(patterns: str) -> dict[str, Job]:
    wanted = patterns.replace(",", " ").split()
    for pattern in wanted:
        if not any(fnmatch(name, pattern) for name in JOBS):
            sys.exit(f"error: no job matches '{pattern}'; there are: {' '.join(JOBS)}")
    return {name: job for name, job in JOBS.items() if any(fnmatch(name, p) for p in wanted)}


def lone_subject(what: str) -> dict[str, Job]:
    name, _, label = what.partition("/")
    if name not in JOBS or JOBS[name].kind != "time":
        timed = (name for name, job in JOBS.items() if job.kind == "time")
        sys.exit(f"error: '{name}' is not one of the timed jobs: {' '.join(timed)}")
    subjects = JOBS[name].subjects
    label = label or next(iter(subjects))
    if label not in subjects:
        sys.exit(f"error: {name} has no subject '{label}'; there are: {' '.join(subjects)}")
    subject = subjects[label]
    return {name: Job({label: subject.but(rounds=subject.args["rounds"] * PROFILED_ROUNDS)})}


def plan(args: argparse.Namespace) -> None:
    for name, job in (lone_subject(args.only) if args.only else matching_jobs(args.filter)).items():
        if not (args.emulated and job.plot_only):
            print(job.kind, name, " ; ".join(s.spell(args.emulated) for s in job.subjects.values()))


def report(args: argparse.Namespace) -> None:
    """The first guest is the one that the targets are for, so it comes last."""
    for s in map(Samples, reversed(args.directories)):
        print(f"\n{s.kernel} ({s.release}) on {s.machine}\n")
        for table in TABLES.values():
            if len(rows := list(table(s))) > 1:
                print(markdown(rows))
        print(score(s))


def publish(args: argparse.Namespace) -> None:
    """Fills each pair of lines "<!-- table kernel -->" and "<!-- end -->" in the page."""
    guests = {s.kernel: s for s in map(Samples, args.directories)}

    def fill(match: re.Match[str]) -> str:
        if match[3] not in guests:
            return match[0]
        table, s = match[2], guests[match[3]]
        text = markdown(list(TABLES[table](s)))
        if table == "targets":
            text += f"\n{score(s)}. Linux {s.release}; host: {s.machine}.\n"
        return f"{match[1]}\n{text}\n{match[4]}"

    args.page.write_text(re.sub(r"(<!-- (\w+) (\S+) -->\n).*?(<!-- end -->)", fill,
                                args.page.read_text(), flags=re.DOTALL))
    if PLOTTED in guests:
        plot_bursts(guests[PLOTTED], args.page.with_name("performance-burst.svg"))
        plot_losses(guests[PLOTTED], args.page.with_name("performance-loss.svg"))


def profile(args: argparse.Namespace) -> None:
    print_profile(args.directory, sys.stdin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    commands = {run: subparsers.add_parser(run.__name__)
                for run in (plan, report, publish, profile)}
    for run, command in commands.items():
        command.set_defaults(run=run)
    commands[plan].add_argument("--emulated", action="store_true")
    commands[plan].add_argument("--filter", default="*")
    commands[plan].add_argument("--only")
    commands[publish].add_argument("page", type=Path)
    for run in (report, publish):
        commands[run].add_argument("directories", type=Path, nargs="+")
    commands[profile].add_argument("directory", type=Path)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
