"""The commands' progress bar."""

import threading

from tqdm import tqdm


class Progress(tqdm):
    """tqdm's own lock is shared between processes, for which Python 3.14 starts one that outlives the command."""


Progress.set_lock(threading.RLock())
