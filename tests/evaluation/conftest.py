from html.parser import HTMLParser

import pytest

from hushtable.demo import residents


class Page(HTMLParser):
    """A written page's elements, attributes and text."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.attributes, self.text = path.read_text("utf-8"), [], set(), ""
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data

    @property
    def is_inert(self):
        """Whether it can neither run code nor fetch anything."""
        return (
            not {"script", "img", "link", "iframe"} & set(self.tags)
            and not any(name in ("src", "href") or name[:2] == "on" for name in self.attributes)
            and "url(" not in self.source
        )


@pytest.fixture
def page(tmp_path):
    def written_by(write):
        write(tmp_path / "page.html")
        return Page(tmp_path / "page.html")

    return written_by


@pytest.fixture(scope="session")
def people():
    return residents(3_000)


@pytest.fixture(scope="session")
def hostile():
    """Names and labels that are markup, a formula, a template or not Latin."""
    labels = ["<script>alert(1)</script>", "=1+1", '" onload="x', "{{ 7 * 191 }}", "東京", "عمّان"]
    names = ["<img src=x>", "</title></svg><script>", "年齢"]
    return dict.fromkeys(names, labels * 400)
