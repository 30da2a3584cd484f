"""Which pictures the ordinary reading leaves for OCR, and where their text goes. No OCR runs here."""

import io
import struct
import zipfile
from email.message import EmailMessage

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.extract.fetching import FORMATS, fetch
from tests.extract.making import compound
from tests.extract.making.archives import rar5_of, sevenzip_of, zip_of
from tests.extract.making.packages import docx, ofd, pptx, relationships
from tests.extract.making.pictures import docx_of_pictures, landscape, saved, scanned_pdf
from tests.extract.making.printed import Drawn, pdf, placed
from tests.extract.test_pictures import with_size
from xunmi.extract.document import PLACEHOLDER, Document, Raw
from xunmi.extract.placeholders import filled
from xunmi.extract.reading import pack, read
from xunmi.model.content import Details, unpack_text
from xunmi.model.scans import Line, Scans

PICTURE = saved(landscape())
ICON = saved(landscape(size=(64, 64)))
PROSE = "This page has more to say than a scanner would stamp on it.\n" * 6
SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "


def changed(package, parts):
    with zipfile.ZipFile(io.BytesIO(package)) as old:
        return zip_of({name: old.read(name) for name in old.namelist()} | parts)


def sizes(name, data):
    return [picture(1000).size for picture in read(FORMATS, Raw(data, name)).pictures]


def pages_with_pictures(found):
    starts = found.details.page_starts
    return [sum(start <= at for start in starts) for at, _ in found.details.scans.spans]


def test_a_pdf_is_decided_page_by_page():
    data = scanned_pdf(PROSE, landscape(), " ", (landscape(1), "- 4 -"), (landscape(2), PROSE), "- 6 -")
    assert pages_with_pictures(fetch("a.pdf", data)) == [2, 4]


def test_a_hidden_text_layer_and_a_shared_background_need_no_ocr():
    assert not fetch("a.pdf", pdf(Drawn(SCAN + placed([(20, 700, "recognised")], "3 Tr")))).pictures
    slides = [Drawn(SCAN + placed([(20, 700, title)])) for title in ("one", "two", "three")]
    assert (fetch("a.pdf", pdf(*slides)).pictures, fetch("a.pdf", pdf(slides[0])).pictures) == (0, 1)


@pytest.mark.parametrize(
    ("text", "side", "pictures"), [("附件一", 300, 1), ("附件一", 90, 0), ("word " * 15, 300, 0)]
)
def test_a_smaller_picture_needs_ocr_under_a_mere_heading(text, side, pictures):
    picture = SCAN.replace("595 0 0 842", f"{side} 0 0 {side}")
    assert fetch("a.pdf", pdf(Drawn(picture + placed([(20, 700, text)])))).pictures == pictures


def test_outlines_beside_a_page_number_need_ocr():
    outlines = "10 10 m " + "20 20 l 30 10 l " * 2000 + "f "
    assert fetch("a.pdf", pdf(Drawn(outlines + placed([(20, 20, "1")])))).pictures == 1


def test_a_scanned_ofd():
    common = (
        '<CommonData><DocumentRes>Res.xml</DocumentRes></CommonData><Pages><Page BaseLoc="P.xml"/></Pages>'
    )
    parts = {
        "Doc_0/Document.xml": f'<Document xmlns="o">{common}</Document>',
        "Doc_0/Res.xml": '<Res xmlns="o" BaseLoc="R">'
        '<MultiMedia ID="7"><MediaFile>a.png</MediaFile></MultiMedia></Res>',
        "Doc_0/P.xml": '<Page xmlns="o"><ImageObject ResourceID="7" Boundary="0 0 210 297"/></Page>',
        "Doc_0/R/a.png": PICTURE,
    }
    assert sizes("a.ofd", changed(ofd(), parts)) == [(400, 300)]


def test_a_word_file_is_read_by_its_pictures_only_where_they_stand_for_pages():
    pictures = [saved(landscape(size=(200 + number, 200))) for number in range(11)]
    assert sizes("a.docx", docx_of_pictures(*pictures, ICON)) == [(200 + number, 200) for number in range(11)]
    assert not fetch("a.docx", docx_of_pictures(PICTURE, text=PROSE)).pictures
    page = '<w:p><wp:extent cx="5200000" cy="7400000"/><a:blip r:embed="r1"/></w:p>'
    assert sizes("a.docx", docx_of_pictures(PICTURE, pictures[0], text=PROSE, body=page)) == [(200, 200)]


def test_a_slide_that_is_a_picture_keeps_its_place():
    parts = {"ppt/media/a.png": PICTURE, "ppt/media/b.png": PICTURE}
    for number, name in ((1, "a"), (2, "b")):
        parts[f"ppt/slides/_rels/slide{number}.xml.rels"] = relationships(r=("image", f"../media/{name}.png"))
    assert pages_with_pictures(fetch("a.pptx", changed(pptx(PROSE, "Plan", "End"), parts))) == [2]


def test_the_older_formats_with_only_pictures():
    blip = struct.pack("<HHI17x", 0x6E00, 0xF01E, 17 + len(PICTURE)) + PICTURE
    rtf = b"{\\rtf1{\\pict\\pngblip\\picw400\\pich300\n%s}\\par}" % PICTURE.hex("\n", 64).encode()
    assert sizes("a.rtf", rtf) == sizes("a.doc", compound.doc("", data=bytes(70) + blip)) == [(400, 300)]


def with_a_drawing(text):
    drawing = {
        "word/_rels/document.xml.rels": relationships(r=("image", "media/a.emf")),
        "word/media/a.emf": b"1",
    }
    paragraph = f'<d xmlns:text="t"><text:p>{text}</text:p></d>'
    return {
        "a.docx": docx(text, extra=drawing),
        "a.doc": compound.doc(text, data=bytes(70) + struct.pack("<HHI50x", 0x2160, 0xF01B, 50)),
        "a.rtf": b"{\\rtf1 %s{\\pict\\emfblip 0100}\\par}" % text.encode(),
        "a.odt": zip_of({"META-INF/manifest.xml": "<m/>", "content.xml": paragraph, "Pictures/a.svm": b"1"}),
    }


@pytest.mark.parametrize("name", with_a_drawing(""))
def test_a_file_of_drawings_does_not_count_as_read(name):
    bare, headed, illustrated = (fetch(name, with_a_drawing(text)[name]) for text in ("", "Annex", PROSE))
    assert "EMF or WMF" in bare.reason
    assert headed.text == "Annex" and "EMF or WMF" in headed.shortfall
    assert illustrated.text and not illustrated.shortfall


@pytest.mark.parametrize("pack_members", [zip_of, rar5_of, sevenzip_of])
def test_pictures_inside_archives_and_mail(pack_members):
    letter = EmailMessage()
    letter["From"] = "a@example.org"
    letter.set_content("see below")
    letter.add_related(saved(landscape(size=(300, 200))), "image", "png", disposition="inline")
    data = pack_members({"icon.png": ICON, "a.png": PICTURE, "b.eml": bytes(letter)})
    assert sizes("a.zip", data) == [(400, 300), (300, 200)]
    assert not fetch("a.zip", data).cut


def test_what_is_no_use_to_ocr_says_why():
    assert fetch("a.png", ICON).reason == "it is too small a picture to hold text"
    assert fetch("a.png", with_size(ICON, 60_000, 60_000)).reason == "it has more than 80 million pixels"
    assert fetch("a.jpg", b"\xff\xd8\xff and no more").reason == "it is damaged"


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_picture_that_breaks_off_is_cut(kind):
    data = saved(landscape(), kind)
    assert [fetch("a.jpg", each).cut for each in (data, data + b"more", data[:-900])] == [False, False, True]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_tiff_that_breaks_off_keeps_its_first_pages():
    data = saved(landscape(), "TIFF", save_all=True, append_images=[landscape(1)] * 2, compression="packbits")
    first, second = read(FORMATS, Raw(data[: len(data) // 2], "a.tif")).pictures
    assert first(1000).size == (400, 300)
    with pytest.raises(ValueError, match="damaged"):
        second(1000)


def test_a_tiff_has_pages():
    data = saved(landscape(), "TIFF", save_all=True, append_images=[Image.new("1", (300, 300))] * 2)
    assert pages_with_pictures(fetch("a.tif", data)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("body", "pictures"),
    [
        (
            '<h1>通知</h1><img src="a.jpg"><a href="b.png"><img data-src="b.png" src="wait.gif"></a>',
            ("a.jpg", "b.png"),
        ),
        ('<a href="/"><img src="top.jpg"></a><img src="logo.png"><img src="x.gif" width="16">', ()),
        ('<img srcset="a.jpg 1x, b.jpg 2x"><img src="data:," srcset="c.jpg, d.jpg 2x">', ("a.jpg", "c.jpg")),
        ('<footer><img src="a.jpg"></footer>words', ()),
        (f'<p>{PROSE * 4}</p><img src="a.jpg">', ()),
    ],
)
def test_the_pictures_that_may_be_the_body_of_a_web_page(body, pictures):
    scans = read(FORMATS, Raw(body.encode(), "a.html", charset="utf-8", url="http://h/")).details.scans
    assert (scans.urls if scans else ()) == tuple(f"http://h/{name}" for name in pictures)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["", "own\n\n"]), st.sampled_from([None, "", "字"])), min_size=1))
def test_recognised_text_lands_on_its_page_however_often_it_is_put_there(pages):
    texts = [own + f"{PLACEHOLDER}\n\n" * (shown is not None) for own, shown in pages]
    lines = [[Line(shown, ((0, 0),) * 4)] * len(shown) for _, shown in pages if shown is not None]
    starts = tuple(len("".join(texts[:number])) for number in range(len(texts)))
    content = pack(
        Document("".join(texts), details=Details(page_starts=starts, scans=Scans(1, ((0, 0),) * len(lines))))
    )
    for _ in range(2):
        text, details = filled(unpack_text(content.text), content.details, content.details.scans, lines)
        content = pack(Document(text, details=details))
    text, details = unpack_text(content.text), content.details
    ends = (*details.page_starts[1:], len(text))
    found = [text[start:end].split() for start, end in zip(details.page_starts, ends, strict=True)]
    assert found == [f"{own} {shown or ''}".split() for own, shown in pages]
    assert [text[start:end] for start, end in details.scans.spans] == [s for _, s in pages if s is not None]
