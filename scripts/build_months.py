"""Write the names of the months that FTP listings may hold: python scripts/build_months.py

They come from Babel, which is too large to be installed for them alone.
"""

from pathlib import Path

from babel.dates import get_month_names

FILE = Path(__file__).parents[1] / "src/xunmi/sources/ftp/months.txt"
LANGUAGES = ("zh", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "tr", "hu", "ru", "uk")
FORMS = (("abbreviated", "format"), ("wide", "stand-alone"))

if __name__ == "__main__":
    years = [get_month_names(*form, language) for language in LANGUAGES for form in FORMS]
    FILE.write_text("".join(" ".join(year[n] for n in range(1, 13)) + "\n" for year in years), "utf-8")
