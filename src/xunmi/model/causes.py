"""The usual errors of systems and libraries, which come in English, as messages that can be translated.

They are recognised by their words when they are shown, because that is all that a stored reason keeps, and
because each system and library wraps the same trouble in other words.
"""

import re

from xunmi.messages import translatable

# The first pattern that occurs in the text decides. Those of Windows stand beside those of Unix.
_CAUSES = {
    r"self.signed certificate": translatable("the certificate is self-signed"),
    r"certificate has expired": translatable("the certificate has expired"),
    r"certificate is not yet valid": translatable("the certificate is not valid yet"),
    r"(hostname|ip address) mismatch": translatable("the certificate was made for another name"),
    r"unable to (get|verify).* certificate|unknown ca\b": translatable("the certificate's issuer is unknown"),
    r"key too (weak|small)|digest algorithm too weak": translatable("the key or the signature is too weak"),
    r"certificate verify failed|invalid ca certificate|missing (authority|subject) key|ca cert does not": (
        translatable("the certificate is not valid")
    ),
    r"wrong.version.number|record.layer.failure": translatable("the server does not speak TLS on this port"),
    r"unsupported.protocol|protocol.version|handshake.failure|no.shared.cipher|unsafe.legacy": translatable(
        "the two sides share no version of TLS or no cipher"
    ),
    r"connection ?refused|actively refused|connect call failed": translatable("the connection was refused"),
    r"name or service not known|name ?resolution|nodename nor servname|getaddrinfo failed|resolve host"
    r"|no address associated|translate host name": translatable("the server's name cannot be found"),
    r"no route to host|(network|host) is (unreachable|down)|unreachable (network|host)": translatable(
        "the network does not reach the server"
    ),
    r"connection (was )?(reset|aborted|lost|closed)|broken pipe|forcibly closed|remote ?(end|disconnected)"
    r"|server (disconnected|closed)|unexpected.eof": translatable("the connection was broken off"),
    r"timed out|timeout ?(error|expired)|did not properly respond": translatable("the wait took too long"),
    r"address already in use|only one usage of each socket": translatable("another program uses the port"),
    r"cannot assign requested address": translatable("this machine does not have that address"),
    r"password authentication failed|access denied for user|logon.failure": translatable(
        "the user name or the password was refused"
    ),
    r"permission denied|operation not permitted|access.(is )?denied": translatable("there is no permission"),
    r"no such file|cannot find the (file|path)|object.(name|path).not.found": translatable(
        "there is no such file or folder"
    ),
    r"not a directory|directory name is invalid": translatable("that is not a folder"),
    r"^is a directory": translatable("that is a folder"),
    r"no space left|not enough space|disk is full|quota exceeded": translatable("the disk is full"),
    r"read-?only (file system|database)|write protected": translatable("the disk cannot be written to"),
    r"input/output error|disk i/o error": translatable("the disk reports an error"),
    r"used by another process|resource busy|sharing.violation|database is locked": translatable(
        "another program is using it"
    ),
    r"stale (nfs )?file handle|endpoint is not connected|network (path|name) (was not|is no longer)": (
        translatable("the network drive is disconnected")
    ),
    r"name (or extension is )?too long": translatable("the name is too long"),
    r"too many levels of symbolic links": translatable("symbolic links lead in a circle"),
    r"too many open files": translatable("too many files are open"),
    r"cannot allocate memory|out of memory|memoryerror": translatable("there is not enough memory"),
    r"not a (zip file|database)|disk image is malformed|bad crc": translatable("the file is damaged"),
    r"unexpected end of data|expected after '\"'": translatable("a quotation mark is not closed properly"),
    r"field larger than field limit": translatable("a cell is too long"),
    r"unterminated (character set|subpattern)|unbalanced parenthesis|missing \)": translatable(
        "its brackets do not match"
    ),
    r"bad character range": translatable("a range of characters runs backwards"),
    r"nothing to repeat|multiple repeat": translatable("a * or a + has nothing to repeat"),
}


def usual_cause(text: str) -> str | None:
    """The template for it, which has no placeholders."""
    return next(
        (cause for pattern, cause in _CAUSES.items() if re.search(pattern, text, re.IGNORECASE)), None
    )
