"""PowerPoint's .pptx: the slides in the order in which they are shown, each with its notes and comments."""

from xunmi.extract.office.body import Body
from xunmi.extract.office.drawings import Attachments, drawn_text
from xunmi.extract.office.package import Package, elements


def read_pptx(package: Package, main: str, attachments: Attachments) -> Body:
    body, relationships = Body(), package.relationships(main)
    # The list of sections names the slides again, without a relationship.
    listed = package.xml(main).partition("sectionLst")[0]
    for name, slide in elements(listed, "sldId"):
        if name != "sldId" or body.is_full:
            continue
        body.start_page()
        if (found := relationships.get(slide.get("id", ""))) and (xml := package.xml(found.part)):
            body.add([drawn_text(xml)])
            body.add(attachments.texts(package.relationships(found.part), len(body.names) - 1))
        else:
            body.cut = True
    if authors := package.related(main, "commentAuthors", ""):
        body.add((author.get("name", "") for _, author in elements(package.xml(authors), "cmAuthor")), 0)
    return body
