# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tables of a report. A row is left out if its job was not run."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from hotspots import Profile, shares
from plan import BURST, DELAYS_US, IDLE_PORTS, JOBS, KIB, MIB, POOL_BUFFER, REQUESTS
from samples import Samples, duration, figure

Rows = Iterator[list[str]]

# The guest that the targets are for.
JUDGED = "uml-6.12-plain"


class Target(NamedTuple):
    """The most that the time of a job's subject should be, divided by that of its "peer"."""

    job: str
    label: str
    work: str
    peer: str
    limit: float

    @property
    def name(self) -> str:
        return f"{self.job}/{self.label}"

    def ratio(self, s: Samples) -> float:
        return ratio(s, self.job, self.label)

    def met(self, s: Samples) -> bool:
        return s.complete(self.job, self.label) and self.ratio(s) <= self.limit


TARGETS = [Target(*row) for row in (
    ("single", "requester", "One at a time; the responder is plain", "`ib_mad`", 1.0),
    ("window", "requester", "64 in flight; the responder is plain", "`ib_mad`", 0.75),
    ("burst", "requester", "Burst of 50,000; the responder is plain", "`ib_mad`, windowed", 0.85),
    ("single", "ours", "One at a time; ours at both ends", "`ib_mad`", 1.3),
    ("window", "ours", "64 in flight; ours at both ends", "`ib_mad`", 1.0),
    ("peers", "requester", "One query to each of 10,000 live peers", "`ib_mad`, windowed", 1.0),
    ("rmpp", "ours", "1 MiB by RMPP, coalesced", "kernel RMPP, copied out", 0.6),
    ("loss_10000", "ours", "256 KiB at 1% loss; ours at both ends", "kernel RMPP", 0.0003),
    ("loss_10000", "linux_sender", "256 KiB at 1% loss, from a Linux sender", "kernel RMPP", 0.35),
    ("pool_1", "ours", "Pool get and put, one", "`mempool`", 1.0),
    ("pool_32", "ours", "Pool get and put, 32", "`kmem_cache` bulk", 0.6),
    ("timer", "ours", "Timer re-arm among 1M", "an hrtimer each", 0.12),
    ("keyed", "ours", "Keyed re-register among 1M", "`rhashtable` and hrtimers", 0.2),
    ("ring", "ours", "Ring: set, get, complete", "`kfifo`, locked", 1.0),
    ("coalesce", "ours", "Coalesce 1 MiB", "`memcpy` loop", 1.5),
)]

# Job, what grows, the argument that says how much, and the item whose cost is given.
GROWTH = (
    ("growth_queued", "Requests queued", "ops", "request"),
    ("growth_peers", "Known peers", "lids", "request"),
    ("growth_new_peers", "New peers", "lids", "query"),
    ("growth_registrations", "Registrations", "registrations", "request"),
    ("growth_transfers", "Concurrent transfers of 64 KiB", "ops", "transfer"),
    ("growth_message", "Bytes in a message", "bytes", "KiB"),
    ("growth_few_timers", "Timers that fit in the cache", "items", "re-arm"),
    ("growth_few_keys", "Keys that fit in the cache", "items", "registering"),
    ("growth_timers", "Timers that outgrow it", "items", "re-arm"),
    ("growth_keys", "Keys that outgrow it", "items", "registering"),
)

COUNTS = {"doorbells": "Doorbells", "mappings": "DMA mappings", "allocations": "Allocations",
          "locks": "Locks taken", "wakeups": "Wake-ups", "works": "Work items"}


def ratio(s: Samples, job: str, label: str = "ours", base: str = "peer") -> float:
    return s.median(job, label) / s.median(job, base)


def measured(s: Samples) -> list[Target]:
    return [target for target in TARGETS if target.job in s.jobs]


def missed(s: Samples) -> list[Target]:
    return [target for target in measured(s) if not target.met(s)]


def verdict(limit: float, met: bool) -> str:
    return f"≤ {limit:,}" + ("" if met else ", missed")


def against(value: float, limit: float) -> str:
    return verdict(limit, value <= limit)


def targets(s: Samples) -> Rows:
    columns = 6 if s.kernel == JUDGED else 5
    yield ["Work", "Peer", "Ours", "Peer's", "Ours ÷ peer", "Target"][:columns]
    for t in measured(s):
        yield [t.work, t.peer, s.time(t.job, t.label), s.time(t.job, "peer"), figure(t.ratio(s)),
               verdict(t.limit, t.met(s))][:columns]


def delays(s: Samples) -> Rows:
    yield ["Work"] + [cell for us in DELAYS_US for cell in (f"Ours, {us} µs", "Peer's", "Ratio")]
    for t in TARGETS:
        jobs = [f"delay_{us}_{t.job}" for us in DELAYS_US]
        if t.job in REQUESTS and s.jobs.intersection(jobs):
            yield [t.work] + [cell for job in jobs for cell in (
                (s.time(job, t.label), s.time(job, "peer"), figure(ratio(s, job, t.label)))
                if job in s.jobs else ("", "", ""))]


def counts(s: Samples) -> Rows:
    yield ["Work", "Requester", "Responder", *COUNTS.values()]
    for job, work in (("single", "One at a time"), ("window", "64 in flight")):
        for label, ends in (("peer", ["`ib_mad`", "`ib_mad`"]), ("requester", ["ours", "`ib_mad`"]),
                            ("ours", ["ours", "ours"])):
            if "counts" in s.jobs:
                ops = JOBS["counts"].subjects[f"{job}_{label}"].args["ops"]
                yield [work, *ends] + [f"{s.median('counts', f'{job}_{label}', metric) / ops:.2f}"
                                       for metric in COUNTS]


def variants(s: Samples) -> Rows:
    yield ["Variant", "Ours", "Peer's", "Ours ÷ peer"]
    for job, label, work in (
            ("rmpp", "requester", "1 MiB by RMPP, coalesced, from a Linux sender"),
            ("loss_10000", "linux_receiver", "256 KiB at 1% loss, to a Linux receiver"),
            ("ring_32", "ours", "Ring: 32 words to one complete, each")):
        if job in s.jobs:
            yield [work, s.time(job, label), s.time(job, "peer"), figure(ratio(s, job, label))]


def bursts(s: Samples) -> Rows:
    yield ["50,000 requests", "Whole burst", "Unanswered"]
    job = f"burst_{BURST}"
    for label, how in (("ours", "ours at both ends, posted at once"),
                       ("peer", "`ib_mad`, windowed"), ("unwindowed", "`ib_mad`, posted at once")):
        if job in s.jobs:
            yield [how, duration(s.median(job, label) * BURST),
                   f"{max(s.values(job, label, 'unanswered')):,}"]


def growth(s: Samples) -> Rows:
    yield ["What grows", "From, to", "Cost of one", "At first", "At ten times", "Ratio", "Target"]
    for job, what, arg, item in GROWTH:
        if job not in s.jobs:
            continue
        sizes = {label: subject.args[arg] for label, subject in JOBS[job].subjects.items()}
        usual, tenfold = (s.median(job, label) / (size / KIB if item == "KiB" else 1)
                          for label, size in sizes.items())
        yield [what, " to ".join(f"{size:,}" for size in sizes.values()), item, duration(usual),
               duration(tenfold), figure(tenfold / usual), against(tenfold / usual, 1.5)]


def dead(s: Samples) -> Rows:
    yield ["Round trip", "Idle", "Beside the dead LID", "Still waiting", "Ratio", "Target"]
    for label, who in (("ours", "ours"), ("peer", "`ib_mad`")):
        if "dead" in s.jobs:
            slowdown = ratio(s, "dead", label, f"{label}_idle")
            yield [who, s.time("dead", f"{label}_idle"), s.time("dead", label),
                   f"{min(s.values('dead', label, 'waiting')):,}", figure(slowdown),
                   against(slowdown, 4) if label == "ours" else ""]


def timers(s: Samples) -> Rows:
    yield ["Timers", "The wheel", "An hrtimer each"]
    for job, metric, what in (
            ("lateness", "median_ps", "500 in 100 ms: lateness, median"),
            ("lateness", "p99_ps", "500 in 100 ms: lateness, 99th percentile"),
            ("storm", "median_ps", "1M at once: an interrupt's wait, median"),
            ("storm", "p99_ps", "1M at once: an interrupt's wait, 99th percentile"),
            ("storm", "max_ps", "1M at once: an interrupt's longest wait"),
            ("storm", "task_ps", "1M at once: a task's longest wait"),
            ("storm", "ps", "1M at once: until the last has fired")):
        if job in s.jobs:
            yield [what, s.time(job, "ours", metric), s.time(job, "peer", metric)]
    if "steps" in s.jobs:
        yield ["1M within 1 ms: the longest step with interrupts off",
               duration(s.values("steps", "ours", "longest_ps")[-1]), ""]


def memory(s: Samples) -> Rows:
    def each(job: str, count: int = 0) -> float:
        return s.median(job, "ours", "bytes") / (
            count or JOBS[job].subjects["ours"].args["items"])

    def row(what: str, size: float, limit: int) -> list[str]:
        return [what, f"{size:,.0f}", against(round(size), limit)]

    yield ["Memory", "Bytes", "Target"]
    if "memory_port" in s.jobs:
        yield row("An idle port with one registration", each("memory_port", IDLE_PORTS), 256 * KIB)
    if s.jobs >= {"memory_qp", "memory_qp_adapter"}:
        buffers, adapter = s.median("memory_qp", "ours", "buffers"), each("memory_qp_adapter", 1)
        yield row(f"A busy port's queue pair, with {buffers:,.0f} receive buffers",
                  each("memory_qp", 1) - adapter, 2 * MIB)
        yield ["Beside that, the software adapter's queues for it", f"{adapter:,.0f}", ""]
    if "memory_pool" in s.jobs:
        yield row("A pool element, beyond its one buffer of 256",
                  each("memory_pool") - POOL_BUFFER, 192)
    if "memory_keyed" in s.jobs:
        yield row("A keyed event among 1M, with its share of the table", each("memory_keyed"), 128)


def hotspots(s: Samples, profiles: dict[str, Profile]) -> Rows:
    yield ["Missed target", "Time by module", "Costliest functions"]
    for target in missed(s):
        profile = profiles[target.name]
        yield [target.work,
               ", ".join(f"{name} {share:.0%}" for name, share in shares(profile.modules, 3)),
               ", ".join(f"`{name}` {share:.0%}" for name, share in shares(profile.functions, 6))]


TABLES: dict[str, Callable[[Samples], Rows]] = {
    table.__name__: table
    for table in (variants, bursts, dead, timers, counts, delays, targets, growth, memory)
}


def markdown(rows: list[list[str]]) -> str:
    """The table, aligned so that it reads well in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in ruled)


def score(s: Samples) -> str:
    return f"{len(measured(s)) - len(missed(s))} of {len(measured(s))} targets met"
