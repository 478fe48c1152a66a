# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is measured. kunit/bench/bench.h explains the subjects' arguments."""

from dataclasses import dataclass, replace

KIB = 1024
MIB = 1024 * KIB
MILLION = 1_000_000
BURST = 50_000
BURSTS = (50, 500, 5_000, BURST)
LOSS_PPM = (0, 1_000, 3_000, 10_000, 30_000)
IDLE_PORTS = 64
POOL_BUFFER = 256


@dataclass(frozen=True)
class Subject:
    """A subject of the module. A slow guest does fewer ops if it is elastic, else fewer rounds."""

    name: str
    args: dict[str, int]
    elastic: bool = False

    def but(self, **args: int) -> "Subject":
        return replace(self, args=self.args | args)

    def spell(self, emulated: bool) -> str:
        args = dict(self.args)
        if emulated and self.elastic:
            args["ops"] = max(args["ops"] // 20, 4)
        elif emulated and "rounds" in args:
            args["rounds"] = min(args["rounds"], 3)
        return " ".join([self.name] + [f"{name}={value}" for name, value in args.items()])


@dataclass(frozen=True)
class Job:
    """Subjects, by label, that exist together and take their rounds in turn."""

    subjects: dict[str, Subject]
    kind: str = "time"
    plot_only: bool = False


def repeated(name: str, **args: int) -> Subject:
    return Subject(name, {"rounds": 21} | args, elastic=True)


def exchange(**args: int) -> Subject:
    usual = {"rounds": 21, "nodes": 1, "lids": 1, "registrations": 1, "timeout_ms": 10_000}
    return Subject("exchange", usual | args)


def stream(**args: int) -> Subject:
    return replace(exchange(**args), elastic=True)


def plain(subject: Subject, **args: int) -> Subject:
    """The same exchange with plain ib_mad at both ends."""
    return subject.but(peer=1, peer_responder=1, **args)


def pair(ours: Subject) -> Job:
    return Job({"ours": ours, "peer": ours.but(peer=1)})


def ends(ours: Subject, **peer_args: int) -> Job:
    return Job({"ours": ours, "peer": plain(ours, **peer_args),
                "requester": ours.but(peer_responder=1)})


def tenfold(usual: Subject, **args: int) -> Job:
    return Job({"usual": usual, "tenfold": usual.but(**args)})


def burst(size: int) -> Job:
    ours = exchange(ops=size, rounds=9)
    unwindowed = plain(ours, rounds=1 if size > 500 else 9)
    return Job(ends(ours, window=64).subjects | {"unwindowed": unwindowed},
               plot_only=size != BURST)


def lossy(ppm: int) -> Subject:
    # A Linux receiver gives up after 40 s.
    return exchange(ops=1, window=1, bytes=256 * KIB, loss_ppm=ppm, timeout_ms=42_000)


def loss(ppm: int) -> Job:
    kernel_rounds = {0: 21, 1_000: 5, 30_000: 1}.get(ppm, 3)
    return Job({"ours": lossy(ppm), "peer": plain(lossy(ppm), rounds=kernel_rounds)},
               plot_only=ppm != 10_000)


SINGLE = stream(ops=2_000, window=1)
LARGE = exchange(ops=1, window=1, bytes=MIB)
REARM = repeated("rearm", ops=20_000, items=MILLION)
KEYED = repeated("keyed", ops=20_000, items=MILLION)
POOL = repeated("pool", ops=200_000, items=64, batch=1, bytes=POOL_BUFFER)
RING = repeated("ring", ops=640_000, batch=1)
SPREAD = stream(ops=20_000, window=64, nodes=8)

JOBS = {
    "single": ends(SINGLE),
    "window": ends(stream(ops=10_000, window=64)),
    **{f"burst_{size}": burst(size) for size in BURSTS},
    "rmpp": ends(LARGE),
    "pool_1": pair(POOL),
    "pool_32": pair(POOL.but(ops=20_000, batch=32)),
    "timer": pair(REARM),
    "keyed": pair(KEYED),
    "ring": pair(RING),
    "ring_32": pair(RING.but(batch=32)),
    "coalesce": pair(repeated("coalesce", ops=20, bytes=MIB)),
    "growth_queued": tenfold(exchange(ops=BURST // 10, rounds=9), ops=BURST),
    "growth_peers": tenfold(SPREAD.but(lids=100), lids=1_000),
    "growth_registrations": tenfold(stream(ops=10_000, window=64, registrations=10),
                                    registrations=100),
    "growth_transfers": tenfold(exchange(ops=25, bytes=64 * KIB, rounds=9), ops=250),
    "growth_message": tenfold(LARGE.but(rounds=9), bytes=10 * MIB),
    "growth_few_timers": tenfold(REARM.but(items=500), items=5_000),
    "growth_few_keys": tenfold(KEYED.but(items=500), items=5_000),
    "growth_timers": tenfold(REARM.but(items=MILLION // 10), items=MILLION),
    "growth_keys": tenfold(KEYED.but(items=MILLION // 10), items=MILLION),
    "dead": Job({
        "ours_idle": SINGLE,
        "ours": SINGLE.but(dead=BURST),
        "peer_idle": plain(SINGLE),
        "peer": plain(SINGLE, dead=BURST, ops=30),
    }),
    "lateness": pair(Subject("lateness", {"rounds": 9, "items": 500, "ops": 100_000})),
    "storm": pair(Subject("storm", {"rounds": 3, "items": MILLION, "ops": 100})),
    "steps": Job({"ours": Subject("steps", {"rounds": 4, "items": MILLION, "ops": 1_000})}),
    **{f"loss_{ppm}": loss(ppm) for ppm in LOSS_PPM},
    "loss_mixed": Job({
        "linux_receiver": lossy(10_000).but(peer=1, rounds=9),
        "linux_sender": lossy(10_000).but(peer_responder=1, rounds=1),
    }),
    "memory_keyed": Job({"ours": KEYED}, kind="memory"),
    "memory_pool": Job({"ours": POOL.but(items=200_000)}, kind="memory"),
    "memory_port": Job({"ours": Subject("", {"nodes": IDLE_PORTS})}, kind="ports"),
}
