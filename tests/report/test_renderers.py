"""One document with every kind of block, and awkward text in each, through every renderer."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import docx
import matplotlib
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dosefind.core.errors import InputError
from dosefind.core.wording import percent
from dosefind.report import document as d
from dosefind.report.plots import style
from dosefind.report.render.formats import to_bytes
from dosefind.report.render.html import to_fragment, to_html
from dosefind.report.render.terminal import show, to_text
from dosefind.report.table import Bar, Table

AWKWARD = ["<b>x</b>", "$x^$", "=1+1", "[red]x", "_x", '"><img src=x>', "{{ 7 * 7 }}", ":smile:"]


def drawing(text):
    figure, (ax,) = style.panels(1.5)
    (line,) = ax.plot([0.1, 0.5], **style.series(0))
    style.category_axis(ax, ["1", text])
    style.label(ax, text, text, text)
    style.legend(figure, [(line, text)])
    return figure


def everything(text, plot=True):
    table = Table(
        [text, "Rate", "Bar"],
        [[text, percent(1 / 3), Bar(0.2, 0.5, 0.3)], ["b", None, None]],
        caption=text,
        name="rates",
        groups=["", text, text],
        highlight=[0],
        notes=[text],
    )
    blocks = [
        d.Heading(text),
        d.Paragraph(text, lead=text),
        d.Bullets([text], numbered=True),
        d.Facts([(text, text)]),
        d.Callout(text, [text]),
        table,
        d.PageBreak(),
        d.Formula("p_{d} = s^{exp(θ)}"),
        d.Preformatted(text),
        d.Signatures([text], [text]),
        *([d.Plot("curve", lambda: drawing(text), text)] if plot else []),
    ]
    return d.Document(text, blocks, subtitle=text)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_text_stays_text_in_a_page_that_asks_for_nothing():
    text = " ".join(AWKWARD)
    html = to_html(everything(text))
    page = Page(html)
    assert page.texts.count(text) == 19  # Each place where `everything` puts it.
    assert {"svg", "sup", "sub"} <= page.tags
    assert not page.tags & {"b", "img", "script"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"url\((?!#)|@import", html)


def test_the_name_at_the_foot_of_each_page_stays_within_its_css_string():
    (footer,) = re.findall(r'content: "(.*?)  [|]', to_html(d.Document('µ "</style>\\', [])))
    assert re.fullmatch(r"[\w \\]+", footer)
    assert re.sub(r"\\(\w+) ", lambda code: chr(int(code[1], 16)), footer) == 'µ "</style>\\'


def test_a_fragment_styles_nothing_outside_itself():
    (sheet,) = re.findall(r"<style.*?>(.*?)</style>", to_fragment(everything("x")), re.DOTALL)
    selectors = [s for rule in re.findall(r"([^{}]+)\{", sheet) for s in rule.split(",")]
    assert all(s.strip().startswith((".dosefind", "@media")) for s in selectors)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_the_terminal_sheets_and_plots(text):
    document = everything(text)
    assert f"\n1. {text}\n" in to_text(document)
    sheet = openpyxl.load_workbook(io.BytesIO(to_bytes(document, ".xlsx")))["rates"]
    assert (sheet["A2"].value, sheet["A2"].data_type) == (text, "s")
    assert sheet["B2"].value == pytest.approx(1 / 3, abs=1e-15)
    rows = list(csv.reader(io.StringIO(to_bytes(document, ".csv").decode("utf-8-sig"))))
    assert rows[1] == ["'=1+1" if text == "=1+1" else text, repr(1 / 3)]
    assert document.plot().figure().legends[0].get_texts()[0].get_text() == text


def test_word_has_real_headings_tables_and_described_pictures():
    text = " ".join(AWKWARD)
    word = docx.Document(io.BytesIO(to_bytes(everything(text), ".docx")))
    assert [p.text for p in word.paragraphs if p.style.name == "Heading 1"] == [text]
    assert [cell.text for cell in word.tables[1].rows[2].cells[:2]] == [text, "33.3%"]
    assert word.inline_shapes[0]._inline.docPr.get("descr") == text
    assert round(word.sections[0].page_width.mm) == 210


@settings(derandomize=True, deadline=None, database=None, max_examples=15)
@given(st.text(st.characters() | st.sampled_from("\x00\x1b\x9b\u202e\ud800\n\t<&"), max_size=200))
def test_any_text_renders_without_control_characters(text):
    document = everything(text, plot=False)
    for output in (to_text(document), to_bytes(document, ".html").decode()):
        assert not re.search("[\x00\x1b\x9b\u202e]", output)
    assert docx.Document(io.BytesIO(to_bytes(document, ".docx"))).tables
    assert openpyxl.load_workbook(io.BytesIO(to_bytes(document, ".xlsx"))).sheetnames == ["rates"]


@pytest.mark.parametrize(
    ("encoding", "expected"), [("ascii", "ug <= theta"), ("cp1252", "µg <= theta")]
)
def test_a_console_without_unicode_gets_plain_spellings(encoding, expected):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show(everything("µg ≤ θ"), stream)
    stream.seek(0)
    text = stream.read()
    assert expected in text
    assert "..=====###" in text


def test_a_wide_table_is_cut_to_fit_and_loses_nothing():
    values = [percent(i / 41) for i in range(1, 41)]
    table = Table(["Name", *map(str, range(40))], [["long name " * 9, *values]])
    text = to_text(d.Document("x", [table]))
    assert max(map(len, text.splitlines())) <= 80
    assert re.findall(r"[\d.]+%", text) == [value.text for value in values]


def test_full_blocks_are_built_only_for_reports_and_only_once():
    built = []

    def build():
        built.append(1)
        yield d.Paragraph("at length")

    document = d.Document("x", [d.Full(build), d.Brief([d.Paragraph("in short")])])
    assert "in short" in to_text(document)
    assert "at length" not in to_fragment(document)
    assert not built
    assert "at length" in to_html(document)
    assert "in short" not in to_html(document)
    assert built == [1]


def test_sheets_are_exported_and_never_shown():
    document = d.Document("x", [d.Sheets(lambda: [Table(["only here"], [[1]], name="long")])])
    assert to_bytes(document, ".csv").decode("utf-8-sig").split() == ["only", "here", "1"]
    assert "only here" not in to_html(document) + to_text(document)


def test_plots_change_no_global_state_and_agree_across_threads():
    before = dict(matplotlib.rcParams.copy().items()) | {"backend": None}
    plot = everything("$x^$").plot()
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(plot.image, ["png"] * 3))) == 1
    assert dict(matplotlib.rcParams.copy().items()) | {"backend": None} == before


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="Choose from curve"):
        everything("x").plot("curves")
    with pytest.raises(InputError, match="Choose from rates"):
        to_bytes(everything("x"), ".csv", table="rate")
