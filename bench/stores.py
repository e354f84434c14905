"""Imports to a file system whose server shares the cores, and exports from it."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace

import clients
import exports
import imports
from databases import BASE
from formats import Format
from harness import PROGRAMS, Bench, Trial
from support.program import data_files
from timing import Command, Contender


@dataclass
class Store:
    """A folder on that file system."""

    url: str
    env: dict[str, str]
    clear: Callable[[], object]
    download: Callable[[], object]  # the folder's files into `bench.out`, by another client


def writer(job: imports.Import, store: Store, name: str, command: Command) -> Contender:
    def check(_output: str) -> None:
        job.bench.out.mkdir()
        store.download()
        job.check_files()

    return Contender(name, command, check, store.clear, store.env)


def import_trial(job: imports.Import, store: Store, peers: dict[str, Command]) -> Trial:
    """The floor discards the rows while finished files of them are copied to the store."""
    trial, finished = job.trial(), job.bench.new_folder() / "finished"
    job.into(finished)
    copier = PROGRAMS / "copy_file"
    copies = [f"{copier} file://{path} {store.url}/{path.name}" for path in data_files(finished)]
    lowest = clients.together([shlex.join(map(str, trial.floor.command)), *copies])
    return replace(
        trial,
        floor=writer(job, store, "floor", lowest),
        ladle=writer(job, store, "Ladle", job.replacing(store.url)),
        peers=[writer(job, store, name, command) for name, command in peers.items()],
    )


def export_trial(
    bench: Bench, store: Store, layout: Format, peer: Callable[[exports.Export], Contender]
) -> Trial:
    job = exports.Export(bench, bench.table(BASE, "even", exports.ROWS), layout)
    job.source.into(store.url, store.env)
    ours, theirs = (replace(each, env=store.env) for each in (job.ladle(store.url), peer(job)))
    return job.trial(ours, [theirs])
