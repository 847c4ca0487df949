import os
from html.parser import HTMLParser

import numpy as np
import pytest

from fastml import compare, evaluate

MARKUP = ["<script>alert(1)</script>", '"><img src=x>', "</svg>--><i>$\\x{$ 日本"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(scope="module")
def small():
    return evaluate([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8])


@pytest.mark.filterwarnings("error")
def test_a_page_is_self_contained_and_text_stays_text():
    rng = np.random.default_rng(0)
    y, by = rng.choice(MARKUP, 90), {MARKUP[0]: rng.choice(MARKUP, 90)}
    scores = {name: rng.dirichlet(np.ones(3), 90) for name in MARKUP}
    for result in (evaluate(y, scores[MARKUP[0]], by=by), compare(y, scores, by=by)):
        page = Page(result.to_html())
        assert "svg" in page.tags and not {"script", "img", "i", "link"} & set(page.tags)
        assert all(link.startswith(("#", "data:")) for link in page.links)
        assert set(MARKUP) <= set(page.texts)


def test_a_page_stays_small():
    rng, long = np.random.default_rng(0), '"' * 10_000
    y, keys = rng.random(20_000) < 0.5, np.array([f"{long}{i}" for i in range(100)], object)
    scores = {f"{long}{i}": rng.random(20_000) for i in range(12)}
    result = compare(y, scores, by={long: rng.choice(keys, 20_000)}, sample_weight=rng.lognormal(size=20_000))
    assert len(result.to_html().encode()) < 1_000_000
    assert len(result[result.baseline].to_html().encode()) < 1_000_000


def test_the_file_has_the_page(small, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    path.chmod(0o640)
    mode = path.stat().st_mode
    assert small.to_html(path) == path.read_text("utf-8") == small.to_html()
    assert path.stat().st_mode == mode
    assert "Calibration, bin by bin" in path.read_text("utf-8")


def test_a_failure_leaves_the_file_as_it_was(small, tmp_path, monkeypatch):
    def fail(*paths):
        raise OSError("The disk is full.")

    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        small.to_html(tmp_path / "missing" / "report.html")
    with pytest.raises(OSError, match="is a folder"):
        small.to_html(tmp_path)
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError, match="full"):
        small.to_html(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
