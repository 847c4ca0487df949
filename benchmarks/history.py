"""What asv tracks from commit to commit: time, peak memory and first-call time."""

import tempfile
import tracemalloc

from .registry import all_cases


class _Cases:
    param_names = ["case"]
    timeout = 600
    rounds = 1

    def setup(self, name):
        case = all_cases()[name]
        self.call = case.build(case.rows).ours
        self.call()  # compiles

    def time_call(self, name):
        self.call()


class Headline(_Cases):
    """The jobs that have a stated speed goal."""

    params = [name for name, case in all_cases().items() if not case.survey]

    def peakmem_process(self, name):
        self.call()

    def track_peak_bytes_of_call(self, name):
        """What the call itself allocates; the process's peak also holds the input and the compiler."""
        tracemalloc.start()
        self.call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    track_peak_bytes_of_call.unit = "bytes"


class Survey(_Cases):
    """Every public name, over the ways in, sizes and kinds of data."""

    params = [name for name, case in all_cases().items() if case.survey]


class FirstCall:
    """A new process imports a library and gets its first AUC."""

    params = ["warm cache", "cold cache", "scikit-learn"]
    param_names = ["start"]
    timeout = 600
    rounds, repeat, warmup_time = 1, 5, 0

    ROWS = "[0, 1] * 500, [row / 1000 for row in range(1000)]"

    def first_auc(self, library):
        return f"from {library}.metrics import roc_auc_score; roc_auc_score({self.ROWS})"

    def setup(self, start):
        self.scratch = tempfile.TemporaryDirectory()
        exec(self.first_auc("fastml"))  # fills the usual cache

    def teardown(self, start):
        self.scratch.cleanup()

    def timeraw_auc(self, start):
        new_folder = f"tempfile.mkdtemp(dir={self.scratch.name!r})"
        empty_cache = f"import os, tempfile; os.environ['NUMBA_CACHE_DIR'] = {new_folder}"
        library = "sklearn" if start == "scikit-learn" else "fastml"
        return self.first_auc(library), empty_cache if start == "cold cache" else ""
