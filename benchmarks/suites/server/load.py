"""Many clients at once."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from benchmarks import machine
from benchmarks.inputs import VectorSet
from benchmarks.report import Report, progress
from benchmarks.suites.server.served import NAME, OBJECTS, Server, requests, serving, uuid_of
from benchmarks.timing import RULE, Pass, best_passes

CONNECTIONS, WARM_UP, SCALING_SECONDS = 16, 0.5, 2
CLIENTS, SOAK_SECONDS, WRITE_SHARE = 64, 60, 0.2


def scaling(folder: Path, data: VectorSet, report: Report) -> None:
    progress("timing one core and two")
    messages, passes = requests(data)["search"], dict[int, Pass]()
    with ExitStack() as stack:
        for count in (1, 2):
            with machine.running_on(cores := frozenset(sorted(machine.ALL_CORES)[:count])):
                server = stack.enter_context(serving(folder, count))
            passes[count] = partial(_on_cores, cores, server, messages)
        rates = {count: 1e6 / us for count, us in best_passes(passes).items()}
    report.figures["searches_a_second"] = rates
    report.note(
        f"Hybrid searches a second over {CONNECTIONS} connections, whose client shares the server's cores: "
        f"{rates[1]:,.0f} with one core and one worker, and {rates[2]:,.0f} with two of each: {RULE}."
    )
    report.target("Two cores against one", rates[2] / rates[1], "at least", 1.6, "x")


def _on_cores(cores: frozenset[int], server: Server, messages: list[bytes]) -> float:
    with machine.running_on(cores):
        return 1e6 / machine.in_own_process(_searches_a_second, server, messages)


def _searches_a_second(server: Server, messages: list[bytes]) -> float:
    start = time.monotonic() + WARM_UP

    def ask(first: int) -> int:
        send, done, waiting = server.raw_search(), 0, cycle(messages[first::CONNECTIONS])
        while (now := time.monotonic()) < start + SCALING_SECONDS:
            send(next(waiting))
            done += now >= start
        return done

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return sum(pool.map(ask, range(CONNECTIONS))) / SCALING_SECONDS


def soak(folder: Path, data: VectorSet, report: Report) -> None:
    progress(f"running {CLIENTS} clients for a minute")
    with machine.running_on(machine.ALL_CORES), serving(folder, 2) as server, ThreadPoolExecutor(CLIENTS) as pool:
        clients, memory = [server.client() for _ in range(CLIENTS)], []
        end = time.monotonic() + SOAK_SECONDS
        running = [pool.submit(_read_and_write, client, data, seed, end) for seed, client in enumerate(clients)]
        while time.monotonic() < end:
            memory.append(server.memory_bytes() / 1e6)
            time.sleep(0.5)
        outcomes = sum((each.result() for each in running), Counter())
    third = len(memory) // 3
    first, middle, last = (median(memory[at * third : (at + 1) * third]) for at in range(3))
    searches, writes = outcomes.pop("searches"), outcomes.pop("writes")
    report.figures["soak"] = {"searches": searches, "writes": writes, "errors": outcomes, "memory_mb": memory}
    report.note(
        f"{CLIENTS} of Weaviate's Python clients made {searches:,} hybrid searches and replaced {writes:,} objects in "
        f"{SOAK_SECONDS} s. Two workers held {first:,.0f}, {middle:,.0f} and {last:,.0f} MB, less mapped files, at the "
        "median of each third of that time." + "".join(f" {count} times: {error}." for error, count in outcomes.items())
    )
    report.target("Errors under load", outcomes.total(), "at most", 0)
    report.target("Memory in the last third against the middle", last / middle, "at most", 1.1, "x")


def _read_and_write(client, data: VectorSet, seed: int, end: float) -> Counter[str]:
    rng, outcomes, passages, questions = random.Random(seed), Counter(), client.collections.use(NAME), data.pairs
    with client:
        while time.monotonic() < end:
            try:
                if rng.random() < WRITE_SHARE:
                    row, source = (rng.randrange(min(OBJECTS, len(data.texts))) for _ in range(2))
                    vector = {"default": data.vectors[source].tolist()}
                    passages.data.replace(uuid_of(row), {"text": data.texts[source]}, vector=vector)
                    outcomes["writes"] += 1
                else:
                    text, vector = rng.choice(questions)
                    found = passages.query.hybrid(text, vector=vector.tolist(), limit=10).objects
                    outcomes["searches" if len(found) == 10 else "too few results"] += 1
            except Exception as error:
                outcomes[str(error)[:200]] += 1
    return outcomes
