"""Documents that are ZIP files of XML. Text is put in as it is, so it may hold markup."""

import zipfile

import office_oxide

from tests.extract.making.archives import zip_of

_SCHEMAS = "http://schemas.openxmlformats.org"
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
ODF = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style", "meta")
)


def relationships(**targets):
    """Each keyword is an id, and its value the kind and the target."""
    kinds = f"{_SCHEMAS}/officeDocument/2006/relationships"
    listed = "".join(
        f'<Relationship Id="{id}" Type="{kinds}/{kind}" Target="{target}"/>'
        for id, (kind, target) in targets.items()
    )
    return f"<Relationships>{listed}</Relationships>"


def docx(*paragraphs, title="", author="", body="", extra=None):
    body += "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    return zip_of(
        {
            "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
            f'<Override PartName="/word/document.xml" ContentType="{kind}"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument"'
            ' Target="word/document.xml"/></Relationships>',
            "word/document.xml": f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>",
            "docProps/core.xml": f"<coreProperties {_DC}><dc:title>{title}</dc:title>"
            f"<dc:creator>{author}</dc:creator></coreProperties>",
            **(extra or {}),
        }
    )


def xlsx(rows, sheet="Sheet1"):
    book = office_oxide.XlsxWriter()
    index = book.add_sheet(sheet)
    for y, row in enumerate(rows):
        for x, value in enumerate(row):
            book.set_cell(index, y, x, value)
    return book.to_bytes()


def pptx(*slides):
    deck = office_oxide.PptxWriter()
    for text in slides:
        deck.add_slide_text(deck.add_slide(), text)
    return deck.to_bytes()


def odf(body, kind="text", footer="", author="", password=False):
    return zip_of(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest>{'<encryption-data/>' * password}</manifest>",
            "content.xml": f"<office:document-content {ODF}><office:body><office:{kind}>{body}"
            f"</office:{kind}></office:body></office:document-content>",
            "styles.xml": f"<office:document-styles {ODF}><style:footer><text:p>{footer}</text:p>"
            "</style:footer></office:document-styles>",
            "meta.xml": f"<office:meta {ODF}><meta:initial-creator>{author}</meta:initial-creator>"
            "</office:meta>",
        },
        method=zipfile.ZIP_STORED,
    )


def epub(*chapters, title="", author=""):
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="c{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    return zip_of(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf" {_DC}><metadata>'
            f"<dc:title>{title}</dc:title><dc:creator>{author}</dc:creator></metadata>"
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{
                f"c{n}.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{chapter}</body></html>'
                for n, chapter in enumerate(chapters)
            },
        }
    )


def ofd(*pages, title="", author="", template=()):
    """A page is a list of runs: x, y, and text whose characters are 5 mm wide."""

    def xml(name, body):
        return f'<ofd:{name} xmlns:ofd="http://www.ofdspec.org/2016">{body}</ofd:{name}>'

    def page(runs, before=""):
        objects = "".join(
            f'<ofd:TextObject Boundary="{x} {y} 99 6" Size="5">'
            f'<ofd:TextCode X="0" Y="5" DeltaX="g {len(text) - 1} 5">{text}</ofd:TextCode></ofd:TextObject>'
            for x, y, text in runs
        )
        return xml("Page", f"{before}<ofd:Content><ofd:Layer>{objects}</ofd:Layer></ofd:Content>")

    listed = "".join(f'<ofd:Page BaseLoc="Pages/{-n}/Content.xml"/>' for n in range(len(pages)))
    used = '<ofd:Template TemplateID="9"/>'
    return zip_of(
        {
            "OFD.xml": xml(
                "OFD",
                f"<ofd:DocBody><ofd:DocInfo><ofd:Title>{title}</ofd:Title><ofd:Author>{author}</ofd:Author>"
                "</ofd:DocInfo><ofd:DocRoot>Doc_0/Document.xml</ofd:DocRoot></ofd:DocBody>",
            ),
            "Doc_0/Document.xml": xml(
                "Document",
                '<ofd:CommonData><ofd:TemplatePage ID="9" BaseLoc="/Doc_0/Form.xml"/></ofd:CommonData>'
                f"<ofd:Pages>{listed}</ofd:Pages>",
            ),
            "Doc_0/Form.xml": page(template),
            **{f"Doc_0/Pages/{-n}/Content.xml": page(runs, used) for n, runs in enumerate(pages)},
        }
    )
