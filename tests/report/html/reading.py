"""Build a page, and read it without a browser."""

import base64
import gzip
import html
import re

from juror.report.build import build_report
from juror.report.html.page import render_html


def page_of(store, **choices):
    return render_html(store, build_report(store, **choices))


def packs(page):
    found = re.findall(r'data-pack="([^"]*)">([^<]*)<', page)
    return {html.unescape(key): gzip.decompress(base64.b64decode(d)).decode() for key, d in found}


def words(markup):
    """The text that a reader sees, on one line."""
    markup = re.sub(r"<(script|style)\b.*?</\1>|<wbr>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
