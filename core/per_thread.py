"""State that belongs to one thread."""

import threading


class PerThread(threading.local):
    """Attributes that each thread has on its own. A copy sent to another process starts empty."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return PerThread, ()
