# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is measured. kunit/bench/bench.h explains the subjects' arguments."""

from dataclasses import dataclass, replace

KIB = 1024
MIB = 1024 * KIB
MILLION = 1_000_000
BURST = 50_000
BURSTS = (50, 500, 5_000, BURST)
LOSS_PPM = (0, 1_000, 3_000, 10_000, 30_000)
DELAYS_US = (5, 100)
PEERS = 10_000
LIDS_OF_A_NODE = 128
IDLE_PORTS = 64
POOL_BUFFER = 256


@dataclass(frozen=True)
class Subject:
    """A subject of the module. A slow guest does fewer ops if it is elastic, else fewer rounds."""

    name: str
    args: dict[str, int]
    elastic: bool = False
    emulated_rounds: int = 3

    def but(self, **args: int) -> "Subject":
        return replace(self, args=self.args | args)

    def spell(self, emulated: bool) -> str:
        args = dict(self.args)
        if emulated and self.elastic:
            args["ops"] = max(args["ops"] // 20, 4)
        elif emulated and "rounds" in args:
            args["rounds"] = min(args["rounds"], self.emulated_rounds)
        return " ".join([self.name] + [f"{name}={value}" for name, value in args.items()])


@dataclass(frozen=True)
class Job:
    """Subjects, by label, that exist together and take their rounds in turn.

    The kind names a function of guest.sh. A job runs unasked only in the guests whose
    figures docs/performance.md shows: "native" is UML, and "emulated" is QEMU.
    """

    subjects: dict[str, Subject]
    kind: str = "time"
    guests: tuple[str, ...] = ("native",)


def everywhere(job: Job) -> Job:
    return replace(job, guests=("native", "emulated"))


def on_request(job: Job) -> Job:
    return replace(job, guests=())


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


def ends(ours: Subject) -> Job:
    return Job({"ours": ours, "peer": plain(ours), "requester": ours.but(peer_responder=1)})


def tenfold(usual: Subject, **args: int) -> Job:
    return Job({"usual": usual, "tenfold": usual.but(**args)})


def sweep(peers: int) -> Subject:
    """One query to each, all started at once. They answer with plain ib_mad."""
    return exchange(ops=peers, lids=peers, nodes=-(-peers // LIDS_OF_A_NODE), sweep=1,
                    peer_responder=1, rounds=11)


def burst(size: int) -> Job:
    """Plain ib_mad loses much of a burst that has no window, and waits out its timeout."""
    ours = exchange(ops=size, rounds=11)
    return Job({"ours": ours, "peer": plain(ours, window=64),
                "unwindowed": plain(ours, rounds=1 if size > 500 else 11, timeout_ms=2_000)})


def delayed(job: Job, delay_us: int) -> Job:
    """Waiting for the link takes most of a round, so less work gives as steady a time."""
    return Job({label: s.but(delay_us=delay_us, rounds=3,
                             ops=s.args["ops"] // (10 if s.args.get("window") == 1 else 1))
                for label, s in job.subjects.items()})


def lossy(ppm: int, rounds: int = 21, **args: int) -> Subject:
    # A Linux receiver gives up after 40 s.
    return exchange(ops=1, window=1, bytes=256 * KIB, loss_ppm=ppm, timeout_ms=42_000,
                    rounds=rounds, **args)


def linux_sender(ppm: int, rounds: int, **args: int) -> Subject:
    """Its time is a count of 2 s timeouts, which the round's seed decides."""
    return replace(lossy(ppm, rounds, peer_responder=1, **args), emulated_rounds=1)


def loss(ppm: int) -> Job:
    """Past 1% the kernel's RMPP is left out: it would wait 40 s, only to give up."""
    peer = {"peer": linux_sender(ppm, 3 if ppm else 21, peer=1)} if ppm <= 10_000 else {}
    return Job({"ours": lossy(ppm)} | peer)


SINGLE = stream(ops=2_000, window=1)
WINDOW = stream(ops=10_000, window=64)
LARGE = exchange(ops=1, window=1, bytes=MIB)
REARM = repeated("rearm", ops=20_000, items=MILLION)
KEYED = repeated("keyed", ops=20_000, items=MILLION)
POOL = repeated("pool", ops=200_000, items=64, batch=1, bytes=POOL_BUFFER)
RING = repeated("ring", ops=640_000, batch=1)
SPREAD = stream(ops=20_000, window=64, nodes=8)
BURSTING = exchange(ops=BURST, rounds=11, peer_responder=1)

REQUESTS = {
    "single": ends(SINGLE),
    "window": ends(WINDOW),
    "burst": Job({"requester": BURSTING, "peer": plain(BURSTING, window=64)}),
    "peers": Job({"requester": sweep(PEERS), "peer": plain(sweep(PEERS), window=64)}),
}

TARGETED = REQUESTS | {
    "rmpp": ends(LARGE),
    "loss_10000": Job(loss(10_000).subjects | {"linux_sender": linux_sender(10_000, 3),
                                               "linux_receiver": lossy(10_000, 9, peer=1)}),
    "pool_1": pair(POOL),
    "pool_32": pair(POOL.but(ops=20_000, batch=32)),
    "timer": pair(REARM),
    "keyed": pair(KEYED),
    "ring": pair(RING),
    "coalesce": pair(repeated("coalesce", ops=20, bytes=MIB)),
}

FURTHER = {
    "ring_32": pair(RING.but(batch=32)),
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
    "memory_keyed": Job({"ours": KEYED}, kind="memory"),
}

JOBS = {
    # First, because timed jobs start the second CPU.
    "counts": Job({f"{name}_{label}": Subject(s.name, s.args).but(ops=1_000, rounds=3, counted=1)
                   for name in ("single", "window")
                   for label, s in REQUESTS[name].subjects.items()},
                  kind="counts", guests=("emulated",)),
    **{name: everywhere(job) for name, job in TARGETED.items()},
    **{f"delay_{us}_{name}": delayed(job, us)
       for us in DELAYS_US for name, job in REQUESTS.items()},
    "growth_queued": tenfold(exchange(ops=BURST // 10, rounds=11), ops=BURST),
    "growth_peers": tenfold(SPREAD.but(lids=100, rounds=11), lids=1_000),
    "growth_new_peers": Job({"usual": sweep(PEERS // 10), "tenfold": sweep(PEERS)}),
    "growth_registrations": tenfold(WINDOW.but(registrations=10, rounds=11), registrations=100),
    **{f"burst_{size}": burst(size) for size in BURSTS},
    **{f"loss_{ppm}": loss(ppm) for ppm in LOSS_PPM if ppm != 10_000},
    **{name: on_request(job) for name, job in FURTHER.items()},
    "memory_pool": Job({"ours": POOL.but(items=200_000)}, kind="memory"),
    # A slow link keeps enough requests unanswered for the receive queue to reach its full size.
    # The windows of a node's 7 LIDs fit in its 512 receive buffers, so nothing is lost.
    "memory_qp": Job({"ours": exchange(ops=20_000, window=1_280, nodes=3, lids=21, rounds=0,
                                       peer_responder=1, delay_us=1_000)}, kind="queue_pair"),
    "memory_qp_adapter": Job({"ours": Subject("queues", {"ops": 1})}, kind="queue_pair"),
    "memory_port": Job({"ours": Subject("", {"nodes": IDLE_PORTS})}, kind="ports"),
}
