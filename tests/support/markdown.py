"""Markdown as GitHub's own parser reads it."""

import re
from html.parser import HTMLParser

from cmarkgfm import Options, github_flavored_markdown_to_html

_OUR_TAGS = {
    *("h3", "h4", "p", "ul", "li", "hr", "blockquote", "strong", "em", "sub", "pre", "code"),
    *("table", "thead", "tbody", "tr", "th", "td", "details", "summary"),
}
# What GitHub turns into mentions, references, commits, emoji and links after parsing.
_LINKED_LATER = re.compile(r"@|#\d|(?i:gh)-\d|\b[0-9a-f]{7,40}\b|:\w+:|://")


def to_html(markdown):
    # Without UNSAFE, raw HTML is dropped, and a leak would go unseen.
    return github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


class Page(HTMLParser):
    """`prose` is the text outside code, and `code` holds each piece of the rest."""

    def __init__(self, markdown):
        super().__init__()
        self.prose, self.code, self.tags, self._open = "", [], [], []
        self.feed(to_html(markdown))
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag not in ("hr", "br", "img"):
            self._open.append(tag)

    def handle_endtag(self, tag):
        if tag not in ("hr", "br", "img"):
            assert self._open.pop() == tag

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        if "code" in self._open:
            self.code.append(data)
        else:
            self.prose += data

    def assert_inert(self):
        assert set(self.tags) <= _OUR_TAGS
        assert not _LINKED_LATER.search(self.prose), self.prose
