"""Store a pickle of each example that has none in the current format, with its answers.

    python -m tests.stored [--replace]

Run it with the oldest supported Python and NumPy, so that every environment can load the result.
`--replace` rewrites the current format's files, which is right only until that format is released.
"""

import argparse
import pickle

from fastml._runtime.stored import FORMAT_VERSION
from tests.stored.examples import EXAMPLES, FOLDER, answers, fitted

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replace", action="store_true")
    replace = parser.parse_args().replace
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name in EXAMPLES:
        path = folder / f"{name}.pickle"
        if replace or not path.exists():
            example = fitted(name)
            stored = pickle.dumps(example, protocol=5)
            path.write_bytes(pickle.dumps((stored, answers(name, example)), protocol=5))
            print(f"Wrote {path}")
