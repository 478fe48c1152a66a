# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tables of a report. A row is left out if its job was not run."""

from collections.abc import Callable, Iterator

from plan import BURST, IDLE_PORTS, JOBS, KIB, POOL_BUFFER
from samples import Samples, duration, figure

Rows = Iterator[list[str]]

# Job, work, peer, and the most that ours ÷ peer should be under UML.
TARGETS = (
    ("single", "One request and its response at a time", "`ib_mad`", 2.5),
    ("window", "64 requests in flight, each", "`ib_mad`", 1.5),
    (f"burst_{BURST}", "Burst of 50,000 requests, each", "`ib_mad`, windowed at 64", 1.5),
    ("rmpp", "1 MiB by RMPP, coalesced", "kernel RMPP, copied out", 1.0),
    ("loss_10000", "256 KiB by RMPP, 1% loss", "kernel RMPP", 0.002),
    ("pool_1", "Pool get and put, one datagram", "`mempool`", 1.5),
    ("pool_32", "Pool get and put, 32", "`kmem_cache` bulk calls", 1.0),
    ("timer", "Timer: re-arm among 1M", "an hrtimer each", 0.2),
    ("keyed", "Keyed event: re-register among 1M", "`rhashtable`, an hrtimer each", 0.35),
    ("ring", "Ring: set, get, complete", "`kfifo`, producer lock", 1.0),
    ("coalesce", "Coalesce 1 MiB", "unchecked `memcpy` loop", 1.5),
)

# Job, what grows, the argument that says how much, and the item whose cost is given.
GROWTH = (
    ("growth_queued", "Requests queued", "ops", "request"),
    ("growth_peers", "Peers", "lids", "request"),
    ("growth_registrations", "Registrations", "registrations", "request"),
    ("growth_transfers", "Concurrent transfers of 64 KiB", "ops", "transfer"),
    ("growth_message", "Bytes in a message", "bytes", "KiB"),
    ("growth_few_timers", "Timers that fit in the cache", "items", "re-arm"),
    ("growth_few_keys", "Keys that fit in the cache", "items", "registering"),
    ("growth_timers", "Timers that outgrow it", "items", "re-arm"),
    ("growth_keys", "Keys that outgrow it", "items", "registering"),
)


def ratio(s: Samples, job: str, label: str = "ours", base: str = "peer") -> float:
    return s.median(job, label) / s.median(job, base)


def verdicts(s: Samples) -> dict[str, bool]:
    return {job: s.complete(job, "ours") and ratio(s, job) <= target
            for job, _, _, target in TARGETS if job in s.jobs}


def against(value: float, limit: float) -> str:
    return f"≤ {limit:,}" + ("" if value <= limit else ", missed")


def targets(s: Samples) -> Rows:
    yield ["Work", "Peer", "Ours", "Peer's", "Ours ÷ peer", "Target"]
    for job, work, peer, target in TARGETS:
        if job in s.jobs:
            yield [work, peer, s.time(job, "ours"), s.time(job, "peer"), figure(ratio(s, job)),
                   against(ratio(s, job), target)]


def variants(s: Samples) -> Rows:
    yield ["Variant", "Ours", "Peer's", "Ours ÷ peer"]
    rows = [(job, "requester", f"{work}; the responder is plain")
            for job, work, _, _ in TARGETS if "requester" in JOBS[job].subjects]
    for job, label, work in rows + [("ring_32", "ours", "Ring: 32 words to one complete, each")]:
        if job in s.jobs:
            yield [work, s.time(job, label), s.time(job, "peer"), figure(ratio(s, job, label))]


def bursts(s: Samples) -> Rows:
    yield ["50,000 requests", "Whole burst", "Unanswered", "Packets lost to a full queue"]
    job = f"burst_{BURST}"
    for label, how in (("ours", "ours, posted at once"), ("peer", "`ib_mad`, windowed at 64"),
                       ("unwindowed", "`ib_mad`, posted at once")):
        if job in s.jobs:
            yield [how, duration(s.median(job, label) * BURST)] + [
                f"{max(s.values(job, label, metric)):,}" for metric in ("unanswered", "overruns")]


def losses(s: Samples) -> Rows:
    yield ["Sender", "Receiver", "256 KiB at 1% loss", "Packets sent", "Transfers timed"]
    for job, label, sender, receiver in (
            ("loss_10000", "ours", "ours", "ours"),
            ("loss_mixed", "linux_receiver", "ours", "Linux"),
            ("loss_mixed", "linux_sender", "Linux", "ours"),
            ("loss_10000", "peer", "Linux", "Linux")):
        if job in s.jobs:
            yield [sender, receiver, s.time(job, label), f"{s.median(job, label, 'packets'):,.0f}",
                   str(len(s.values(job, label)))]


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
    yield ["Memory", "Bytes", "Target"]
    for job, what, payload, limit in (
            ("memory_keyed", "A keyed event among 1M, with its share of the table", 0, 128),
            ("memory_pool", "A pool element, beyond its one buffer of 256", POOL_BUFFER, 192),
            ("memory_port", "An idle port with one registration", 0, KIB * KIB)):
        if job in s.jobs:
            count = JOBS[job].subjects["ours"].args.get("items", IDLE_PORTS)
            each = s.median(job, "ours", "bytes") / count - payload
            yield [what, f"{each:,.0f}", against(round(each), limit)]


TABLES: dict[str, Callable[[Samples], Rows]] = {
    table.__name__: table
    for table in (variants, bursts, losses, growth, dead, timers, memory, targets)
}


def markdown(rows: list[list[str]]) -> str:
    """The table, aligned so that it reads well in a terminal too."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in ruled)


def score(s: Samples) -> str:
    met = verdicts(s)
    return f"{sum(met.values())} of {len(met)} targets met"
