"""The words of each code of advice: a command for a terminal, and a link or a button for a page."""

import shlex
from urllib.parse import quote

from xunmi.messages import Advice, Message, Wording, sentences, translatable

_EDIT, _SOURCE = "admin/edit?name={name}", "admin/source?name={name}"
_EXTRAS = "admin/extras"
_NEW_PASSWORD = "Edit the source, and give its user name and password."

ADVICE = {
    "restore_backup": Wording(
        "Bring a backup back into an empty folder: xunmi restore FILE --home FOLDER",
        "Restore a backup on the server, as the manual describes.",
    ),
    "list_sources": Wording("List them with: xunmi sources", "See all sources", "admin/"),
    "see_plugins": Wording("See: xunmi plugins"),
    "stop_commands": Wording("Stop xunmi serve and other commands first."),
    "stop_commands_and_move": Wording("Stop xunmi serve and other commands, then move it."),
    "move_catalog": Wording("Take them along with: xunmi move"),
    "reindex": Wording("Rebuild it with: xunmi reindex", "Rebuild the index", "admin/checks"),
    "choose_home": Wording("Choose another with --home."),
    "run_as_owner": Wording("Run this as that user: sudo -u '#{owner}' xunmi …"),
    "import_file": Wording("Give its folder, or use: xunmi import", "Give its folder."),
    "split_json": Wording("For a list of records, this does it: jq -c '.[]'"),
    "give_password": Wording("Put it in XUNMI_PASSWORD.", "Fill in the password."),
    "move_password": Wording(
        "Put it before the host, as in an FTP address, or in XUNMI_PASSWORD.",
        "Leave the password out of it, and fill it in below.",
    ),
    "escape_password": Wording(
        "Write each @ in its password or path as %40 and each / in its password as %2F, "
        "or leave the password out and put it in XUNMI_PASSWORD.",
        "Leave the password out of it, and fill it in below.",
    ),
    "run_agent": Wording(
        "An FTP server is watched by running xunmi agent on it.",
        "An FTP server is watched by an agent, which is set up on the source's page.",
    ),
    "save_anyway": Wording(
        "Check what you typed. To save it all the same, add: --force",
        "Check what you typed, or tick the box below to save it all the same.",
    ),
    "give_headers": Wording(
        'Give it again with --cookie or --header, or give "" to do without it.',
        "Fill it in again, or tick the box to forget it.",
    ),
    "limit_crawl": Wording("Give it a --depth or a --url-filter.", "Give it a --depth."),
    # For an entry or a source that could not be read.
    "add_source": Wording(
        "Add a source that holds it: xunmi add {address}",
        "Add a source that holds it",
        "admin/add?address={address}",
    ),
    "widen_scope": Wording(
        "Add it as a source, or for a web site widen this one: xunmi add {name} --scope DOMAIN",
        "Add its domain to this source, or make it a source of its own",
        _EDIT,
    ),
    "name_address": Wording(
        "Add it as a source of its own, or name it in: xunmi add {name} --seeds FILE",
        "Add it as a source of its own",
        "admin/add",
    ),
    "raise_depth": Wording("Allow more: xunmi add {name} --depth N", "Allow a greater depth", _EDIT),
    "raise_max_pages": Wording("Allow more: xunmi add {name} --max-pages N", "Allow more addresses", _EDIT),
    "undo_hiding": Wording(
        "Let it in again on the admin pages, or with: xunmi hide --undo ADDRESS",
        "Let it in again",
        "admin/hide",
    ),
    "take_hidden_files": Wording(
        "Take such files too: xunmi add {name} --hidden-files", "Take hidden files too", _EDIT
    ),
    "drop_exclude": Wording(
        'Give the excludes again without it, or clear them: xunmi add {name} --exclude ""',
        "Take that rule out of the source",
        _EDIT,
    ),
    "add_include": Wording(
        "Give the includes again, with one for it: xunmi add {name} --include GLOB",
        "Add it to the paths that the source takes",
        _EDIT,
    ),
    "edit_url_filter": Wording(
        "Edit the file, and give it again: xunmi add {name} --url-filter FILE",
        "Change the rules for addresses",
        _EDIT,
    ),
    "link_to_it": Wording(
        "Link to it, put it in the sitemap, or name it in a file for: xunmi add {name} --seeds FILE",
        "Link to it, put it in the sitemap, or make it a start address",
        _EDIT,
    ),
    "add_seed": Wording(
        "Link to it, put it in the sitemap, or name it in a file for: xunmi add {name} --seeds FILE",
        "Crawl it as a further start address",
        _SOURCE + "&address={address}",
        "seed",
    ),
    "add_target": Wording(
        "Add what it leads to as a source of its own.", "Add what it leads to as a source", "admin/add"
    ),
    "add_link_target": Wording(
        "Add what it leads to as a source of its own: xunmi add {address}",
        "Add what it leads to as a source",
        "admin/add?address={address}",
    ),
    "choose_match": Wording("Give one of their addresses.", "Choose one of them."),
    "give_address": Wording(
        "Give its whole address or path, to learn what has stopped it.",
        "Give its whole address or path, to learn what has stopped it.",
    ),
    "crawl_now": Wording("Crawl it now: xunmi crawl {name}", "Crawl it now", _SOURCE, "crawl"),
    "try_again": Wording(
        "Later crawls try it again. To try now: xunmi crawl {name}", "Try again now", _SOURCE, "crawl"
    ),
    "fix_at_source": Wording(
        "Once that is mended at the source: xunmi crawl {name}",
        "Crawl again, once that is mended at the source",
        _SOURCE,
        "crawl",
    ),
    "accept_removals": Wording(
        "If it is really gone: xunmi crawl {name} --accept-removals",
        "Review the held removals",
        _SOURCE + "#held",
    ),
    "read_contents": Wording(
        "Read contents too: xunmi add {name} --no-names-only", "Read contents too", _SOURCE, "read-contents"
    ),
    "give_login": Wording(
        "If it needs a login, give one in the address, or with: xunmi add {name} --cookie …",
        "If it needs a login, give the source one",
        _EDIT,
    ),
    "trust_authority": Wording(
        "Trust its authority: xunmi add {name} --authority FILE", "Trust its authority", _EDIT
    ),
    "allow_old_tls": Wording("Allow its old TLS: xunmi add {name} --old-tls", "Allow its old TLS", _EDIT),
    "name_encoding": Wording(
        "Name the encoding of such files: xunmi add {name} --encoding gbk",
        "Name the encoding of such files",
        _EDIT,
    ),
    "await_ocr": Wording(
        "Its name and any ordinary text are found meanwhile. xunmi serve reads the rest, and so does: "
        "xunmi crawl {name}",
        "Its name and any ordinary text are found meanwhile, and the rest is read in the background.",
    ),
    "install_extra": Wording(
        'Install it in Xunmi\'s folder with: pip install ".[{extra}]"',
        "Install Xunmi with that extra on the server.",
    ),
    "install_extra_ocr": Wording(
        'Install it in Xunmi\'s folder with: pip install ".[ocr]"',
        'Install Xunmi with its extra "ocr" on the server.',
        _EXTRAS + "#ocr",
    ),
    "do_without_ocr": Wording(
        "Do without it: xunmi add {name} --no-ocr", "Do not read scans and photos", _SOURCE, "no-ocr"
    ),
    "use_ocr": Wording(
        "Read scans and photos too: xunmi add {name} --ocr", "Read scans and photos too", _SOURCE, "use-ocr"
    ),
    "install_extra_browser": Wording(
        'Install it in Xunmi\'s folder with: pip install ".[browser]"',
        'Install Xunmi with its extra "browser" on the server.',
        _EXTRAS + "#browser",
    ),
    "install_browser": Wording(
        "Install one of them, or run: playwright install chromium",
        "Install one of them on the server.",
        _EXTRAS + "#browser",
    ),
    "name_script_hosts": Wording(
        "Let its pages load from there: xunmi add {name} --script-hosts DOMAIN",
        "Let its pages load from that domain",
        _EDIT,
    ),
    "use_browser": Wording(
        "Render such pages: xunmi add {name} --browser", "Render such pages", _SOURCE, "use-browser"
    ),
    "follow_redirect": Wording(
        "See: xunmi why {address}", "Check that address", "admin/why?address={address}"
    ),
    "list_source": Wording("List it: xunmi ls {name}", "See the source", _SOURCE),
    "set_password": Wording("Set the password again with: xunmi add {login}", _NEW_PASSWORD),
    "set_ftp_password": Wording("Set it again with: xunmi add {login}/…", _NEW_PASSWORD),
    "give_ftp_login": Wording("Give a user name and password with: xunmi add {login}/…", _NEW_PASSWORD),
    "set_database_password": Wording("Set it again with: xunmi add", _NEW_PASSWORD),
    "exclude_or_set_password": Wording(
        "If only that part has another login, add the source with --exclude and --retry-login. "
        "Set the password again with: xunmi add {login}",
        "Edit the source. Exclude that part if it has another login, or else give the password again.",
    ),
    "restore_key": Wording(
        "Copy that from the home where it was set, or set it again with: xunmi add", _NEW_PASSWORD
    ),
    "pin_new_certificate": Wording(
        "If it was replaced on purpose, add the source again with: --pin {pin}",
        "If it was replaced on purpose, give the source this fingerprint: {pin}",
    ),
    "pin_certificate": Wording(
        "If this SHA-256 fingerprint is the server's own, add the source again with: --pin {pin}",
        "If this SHA-256 fingerprint is the server's own, give it to the source: {pin}",
    ),
    "accept_host_key": Wording(
        "If the server's own key has the fingerprint {pin}, accept it with: xunmi add {name} --pin {pin}",
        "If the server's own key has the fingerprint {pin}, accept it.",
    ),
    "give_key": Wording(
        "Give it a key that the server takes: xunmi add {name} --key FILE",
        "Edit the source, and give it a key that the server takes.",
    ),
    "install_driver": Wording("Install it with: pip install {package}", "Install {package} on the server."),
} | {
    # These name no command, so a page says the same.
    code: Wording(sentence, sentence)
    for code, sentence in {
        "allow_in_robots": translatable('Allow it in the site\'s robots.txt, under "User-agent: Xunmi".'),
        "await_robots": translatable("Until robots.txt can be read or is missing, nothing may be fetched."),
        "drop_noindex": translatable("Take noindex out of the page's robots tag and X-Robots-Tag header."),
        "found_as_original": translatable("It is found under that address."),
        "found_by_name": translatable("It is found by its name."),
        "add_parser": translatable("It is found by its name. A plugin can add a parser for its format."),
        "read_when_changed": translatable("It is found by its name, and is read again when it changes."),
        "found_by_part": translatable("It is found by its name, and by what could be read."),
        "unpack_volumes": translatable("Unpack the volumes to make all that they hold searchable."),
        "read_when_online": translatable("It is found by its name, and is read once it is online again."),
        "split_file": translatable("Split the file to make all of it searchable."),
        "shrink_file": translatable(
            "No setting raises this limit. The file is found by its name. To make its text searchable, "
            "split it or save a smaller copy, which the next crawl reads."
        ),
        "move_backups": translatable(
            "It holds all stored text and passwords. Keep backups where only administrators can open them."
        ),
        "allow_sandbox": translatable("Allow user namespaces to the account that Xunmi runs as."),
        "never_asked": translatable("The crawl never makes such a request."),
        "only_guessed": translatable("This is no failure. Later crawls try the address again."),
        "links_only": translatable("It is read for its links only."),
    }.items()
}


def at_terminal(advice: Advice) -> Message:
    quoted: dict[str, object] = {name: shlex.quote(value) for name, value in advice.arguments.items()}
    return Message(ADVICE[advice.code].terminal, quoted)


def with_advice(problem: str, advice: Advice | None) -> str:
    """The problem, followed by its advice as a command."""
    return sentences(problem, at_terminal(advice)) if advice else problem


def on_page(advice: Advice) -> tuple[Message, str, str]:
    """The words, the link and the action, of which any may be empty."""
    wording = ADVICE[advice.code]
    link = wording.link.format_map({name: quote(value, safe="") for name, value in advice.arguments.items()})
    return Message(wording.page, dict(advice.arguments)), link, wording.action
