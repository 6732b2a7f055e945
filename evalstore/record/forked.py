"""Do a piece of work on another processor core, while this process does something else."""

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread


@contextmanager
def forked[T](work: Callable[[], T]) -> Iterator[Callable[[], T | None]]:
    """Yield a function that waits for the result. It gives None if the work failed in any way.

    The work must change nothing outside its process. A pool of processes takes longer to start than most files to read.
    """
    read_end, write_end = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(read_end)
            with open(write_end, "wb") as pipe:
                pipe.write(pickle.dumps(work()))
        finally:
            os._exit(0)
    os.close(write_end)

    def result() -> T | None:
        try:
            found: T = pickle.load(answer)
        except EOFError, pickle.UnpicklingError:
            return None
        return found

    try:
        with open(read_end, "rb") as answer:
            yield result
    finally:
        os.kill(child, signal.SIGKILL)
        Thread(target=os.waitpid, args=(child, 0), daemon=True).start()  # Freeing its memory takes a while.
