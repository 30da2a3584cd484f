"""PDF and RTF."""

_SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


class Drawn(str):
    """A page that is given as its content stream."""


def string(text):
    return f"<feff{text.encode('utf-16-be').hex()}>"


def show(text):
    """The operators that draw it in a font of 12 points."""
    return f"/L 12 Tf <{text.encode().hex()}> Tj" if text.isascii() else f"/C 12 Tf <{string(text)[5:]} Tj"


def placed(runs, state=""):
    """A page of runs, each with its x and y."""
    return Drawn(f"BT {state} " + " ".join(f"1 0 0 1 {x} {y} Tm {show(text)}" for x, y, text in runs) + " ET")


def pdf(*pages, title="", author="", comment="", password=False, fonts="", stream=""):
    """A page is its lines. One without text is a scan. More `fonts` can refer to the `stream` as object 5."""
    fonts += (
        "/L<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        "/C<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts"
        "[<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>"
    )
    note = f"/Annots[<</Subtype/Text/Rect[0 0 9 9]/Contents{string(comment)}>>]" if comment else ""
    kids = " ".join(f"{6 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]/MediaBox[0 0 595 842]"
        f"/Resources<</Font<<{fonts}>>>>>>",
        f"<</Title{string(title)}/Author{string(author)}>>",
        f"<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    ]
    for page in pages:
        lines = " ".join(f"{show(line)} T*" for line in page.splitlines())
        content = page if isinstance(page, Drawn) else f"BT 14 TL 50 800 Td {lines} ET" if page else _SCAN
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R{note}>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    file, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"/Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R" + "/Encrypt 4 0 R/ID[<00><00>]" * password
    return f"{file}{table}trailer\n<<{trailer}>>\nstartxref\n{len(file)}\n%%EOF\n".encode()


def rtf(*paragraphs, header="", author=""):
    """In GBK, as Chinese Word and WordPad write it."""

    def escaped(text):
        return "".join(f"\\'{byte:02x}" for byte in text.encode("gbk"))

    head = r"{\rtf1\ansi\ansicpg936\deff0{\fonttbl{\f0\fcharset134 SimSun;}}"
    head += rf"{{\info{{\author {escaped(author)}}}}}{{\header {escaped(header)}\par}}"
    return (head + "".join(rf"\pard\f0 {escaped(text)}\par " for text in paragraphs) + "}").encode()
