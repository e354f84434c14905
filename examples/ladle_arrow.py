"""Tables to and from pyarrow, DuckDB and whatever else speaks Arrow, through libladle and ctypes.

library = Ladle("libladle.so")
orders = library.read("import", "--connect", "jdbc:sqlite:shop.db", "--table", "orders")
library.write(orders, "import", "--as-parquetfile", "--target-dir", "orders")
"""

import ctypes
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow

Stream = ctypes.c_void_p * 5  # a struct ArrowArrayStream


class LadleError(Exception):
    pass


class Ladle:
    def __init__(self, path: str) -> None:
        self.c = ctypes.CDLL(path)
        self.c.ladle_job_new.restype = ctypes.c_void_p
        self.c.ladle_job_error.restype = self.c.ladle_job_summary.restype = ctypes.c_char_p
        for function in self.c.ladle_job_run, self.c.ladle_job_read, self.c.ladle_job_write:
            function.restype = ctypes.c_bool

    @contextmanager
    def job(self, *arguments: object) -> Iterator[ctypes.c_void_p]:
        words = [b"ladle", *(str(argument).encode() for argument in arguments)]
        job = self.c.ladle_job_new(len(words), (ctypes.c_char_p * len(words))(*words))
        if job is None:
            raise MemoryError
        try:
            yield ctypes.c_void_p(job)
        finally:
            self.c.ladle_job_free(ctypes.c_void_p(job))

    def check(self, job: ctypes.c_void_p, done: bool) -> None:
        if not done:
            raise LadleError(self.c.ladle_job_error(job).decode())

    def read(self, *arguments: object) -> pyarrow.RecordBatchReader:
        stream = Stream()
        with self.job(*arguments) as job:
            self.check(job, self.c.ladle_job_read(job, stream))
        return pyarrow.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def write(self, rows: object, *arguments: object) -> Any:
        """Returns the summary."""
        stream = Stream()
        pyarrow.RecordBatchReader.from_stream(rows)._export_to_c(ctypes.addressof(stream))
        with self.job(*arguments) as job:
            self.check(job, self.c.ladle_job_write(job, stream))
            return json.loads(self.c.ladle_job_summary(job))
