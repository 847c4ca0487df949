"""The `fastml` command, which is also `python -m fastml`."""

import sys

from fastml._cli.commands import main

__all__ = ["main"]

if __name__ == "__main__":
    sys.exit(main())
