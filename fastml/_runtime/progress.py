"""Progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(shown: bool, title: str, total: int | None, unit: str) -> Iterator[Callable[[int], object]]:
    """A function to call, from any thread, with each amount of work done."""
    if not shown:
        yield lambda amount: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total, unit=unit) as bar:
        yield bar.update
