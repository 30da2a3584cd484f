"""Detects soft errors: sign-in, captcha, not-found and maintenance pages that are sent with status 200."""

import re
from typing import TYPE_CHECKING

from xunmi.model import reasons

if TYPE_CHECKING:
    import turbohtml

# In bytes of UTF-8, without link texts. A soft error is a sentence, or a paragraph if its title tells.
_SENTENCE, _PARAGRAPH = 90, 900
_MAX_WITH_MENUS_LENGTH = 3000

_MISSING = (
    "(?:页面|頁面|网页|網頁|文件|内容|內容|文章|资源|信息|附件)[^。，\n]{0,6}(?:不存在|未找到|找不到|已被?[删刪]除)"
    "|(?:找不到|未找到|无法找到)[^。，\n]{0,6}(?:页面|頁面|网页|網頁|文件)"
    "|(?:page|file|document)[^.\n]{0,30}(?:not (?:be )?found|does not exist|doesn.t exist)"
)
_APOLOGY = "(?:抱歉|对不起|错误|提示|[您你]要?(?:访问|请求|查找)的|该|此|sorry|error|http|the|this|404|\\W)*"
_TITLED_MISSING = re.compile(
    rf"{_APOLOGY}(?:404|not found|{_MISSING})[\W\d]*?(?:$|[-|_])|{_APOLOGY}404\W*(?:错误|页面)"
)
_SAYS_MISSING = re.compile(_MISSING)
_SAYS_NO = re.compile(
    "登[录錄陆]已?(?:过期|過期|超时|失效)|请(?:先|重新)登[录陆]|請(?:先|重新)登[入錄]|[维維][护護]中|正在[维維][护護]"
    "|仅(?:允许|限)[^。\n]{0,10}访问|(?:无权|没有权限|禁止)访问|访问(?:过于|太)频繁"
    "|(?:(?:[加载載][载載入]|[请請]求)(?:失[败敗]|超[时時])"
    r"|(?:系[统統]|服[务務]器|网络|網路)(?:繁忙|[异異]常|[错錯][误誤]))(?![^\W请請了])"
    "|failed to (?:load|fetch)|something went wrong"
    "|access denied|session (?:has )?expired|(?:under|down for) maintenance|please (?:log|sign) ?in"
)
_ADVISES = re.compile(r"如果|若|\bif\b")
_TITLED_SIGN_IN = re.compile("登[录錄陆入]|身份[认認]|log ?[io]n|sign.?in")
_CAPTCHA = re.compile("验证码|驗證碼|人机验证|安全验证|captcha|not a robot|you are (?:a )?human")
_ASKS = re.compile("[请請](?:先|完成|拖动|[输輸]入|填写)|please|enter|verify|confirm")
_SEARCH_FIELD = re.compile(r"^(?:q|s|wd?|kw)$|search|key|query")


def soft_error(page: "turbohtml.Document", title: str, own_text: str) -> str | None:
    if len(own_text) > _MAX_WITH_MENUS_LENGTH:
        return None
    size = len("".join(own_text.split()).encode())
    size -= len("".join("".join([link.text for link in page.iter_elements("a")]).split()).encode())
    if size > _PARAGRAPH:
        return None
    title, text = title.lower(), own_text.lower()
    fields = [
        ((f.attr("type") or "").lower(), (f.attr("name") or "").lower()) for f in page.iter_elements("input")
    ]
    if any(kind == "password" for kind, _ in fields):
        outside_the_form = size - sum(
            len("".join(form.text.split()).encode()) for form in page.iter_elements("form")
        )
        if _TITLED_SIGN_IN.search(title) or outside_the_form <= _SENTENCE // 2:
            return reasons.SIGN_IN_PAGE
    # A short notice above a form for comments is still a notice.
    if _CAPTCHA.search(f"{title} {text}") and not page.find("textarea"):
        to_fill = any(
            kind not in ("search", "hidden") and not _SEARCH_FIELD.search(name) for kind, name in fields
        )
        if (to_fill and size <= 3 * _SENTENCE) or (size <= _SENTENCE and _ASKS.search(text)):
            return reasons.CAPTCHA
    if _TITLED_MISSING.match(title[:100]):
        return reasons.NOT_FOUND_PAGE
    if size <= _SENTENCE and not _ADVISES.search(text):
        if _SAYS_MISSING.search(text):
            return reasons.NOT_FOUND_PAGE
        if _SAYS_NO.search(text):
            return reasons.REFUSAL_PAGE
    return None
