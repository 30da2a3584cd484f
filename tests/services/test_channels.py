"""What each kind of channel takes, and what it sends. The robots' requests never leave this process."""

import base64
import hashlib
import hmac
import json
from urllib.parse import parse_qs, urlsplit

import pytest
import requests

from tests.driving import run, run_json
from tests.homes import stored_bytes
from tests.servers.ftp_certificate import make_certificate
from tests.servers.mail import mail_server
from tests.servers.web import redirect, web_server
from xunmi.errors import UsageError
from xunmi.messages import translate
from xunmi.services import appearance, channels

TOKEN, SIGNING, PASSWORD = "0123456789abcdef0123", "SEC0a1b2c3d4e5f", "p%41@ss:/ word"
WECOM = f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={TOKEN}"
DINGTALK = f"https://oapi.dingtalk.com/robot/send?access_token={TOKEN}"
FEISHU = f"https://open.feishu.cn/open-apis/bot/v2/hook/{TOKEN}"
MAIL = {"address": "127.0.0.1:2525", "recipients": "it@example.edu", "sender": "search@example.edu"}


@pytest.fixture
def robots(monkeypatch):
    """The requests that would have been sent. `robots.answer` is what each gets."""

    class Requests(list):
        answer = b'{"errcode": 0, "code": 0}'

    def send(adapter, request, **options):
        sent.append(request)
        response = requests.Response()
        response.status_code, response._content, response.request = 200, sent.answer, request
        return response

    sent = Requests()
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    return sent


def test_the_robots_get_the_requests_that_their_products_describe(engine, robots):
    admin = engine.context()
    channels.save(admin, "wecom", "", address=f" {WECOM}\n", language="zh")
    channels.save(admin, "dingtalk", "", address=DINGTALK.replace("?", "？"), password=SIGNING)
    channels.save(admin, "feishu", "", address=TOKEN)
    channels.save(admin, "dingtalk", "", language="zh")
    assert [channels.test(admin, name) for name in ("wecom", "dingtalk", "feishu")] == [None] * 3
    wecom, dingtalk, feishu = robots
    assert (wecom.url, dingtalk.url.partition("&")[0], feishu.url.rstrip("/")) == (WECOM, DINGTALK, FEISHU)
    for request in (wecom, dingtalk):
        body = json.loads(request.body)
        assert body["msgtype"] == "text" and body["text"]["content"].startswith("Xunmi：测试消息")
    body = json.loads(feishu.body)
    assert body["msg_type"] == "text" and body["content"]["text"].startswith("Xunmi: a test message")
    query = parse_qs(urlsplit(dingtalk.url).query)
    signed = hmac.digest(SIGNING.encode(), f"{query['timestamp'][0]}\n{SIGNING}".encode(), hashlib.sha256)
    assert query["sign"] == [base64.b64encode(signed).decode()]
    assert not any(secret.encode() in stored_bytes(engine.home) for secret in (TOKEN, SIGNING))


def test_a_robot_that_refuses_with_status_200_has_failed(engine, robots, caplog):
    robots.answer = b'{"errcode": 310000, "code": 19024, "msg": "Key Words Not Found"}'
    for kind, address in (("wecom", WECOM), ("dingtalk", DINGTALK), ("feishu", FEISHU)):
        channels.save(engine.context(), kind, "", address=address)
        assert "Check the robot's security settings." in channels.test(engine.context(), kind)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("kind", "changes", "reason"),
    [
        ("sms", {}, "one of email"),
        ("wecom", {"address": DINGTALK}, "is for DingTalk"),
        ("webhook", {"address": FEISHU}, "is for Feishu"),
        ("wecom", {"address": WECOM.replace("qq.com", "qq.com.example")}, "whole address"),
        ("dingtalk", {"address": DINGTALK, "password": "keyword"}, "start with SEC"),
        ("feishu", {}, "whole address"),
        ("webhook", {"address": f"http://127.0.0.1:99999/{TOKEN}"}, "is like https://"),
        ("webhook", {"address": "file:///etc/hosts"}, "is like https://"),
        ("webhook", {"address": "http://127.0.0.1/", "site": "javascript:1"}, "address of this site"),
        ("webhook", {"address": "http://127.0.0.1/", "language": "fr"}, "language"),
        ("email", MAIL | {"address": f"li:{TOKEN}@127.0.0.1"}, "host and perhaps a port"),
        ("email", MAIL | {"recipients": "it@example.edu\r\nBcc: x@example.com"}, '"Bcc:" is not'),
        ("email", MAIL | {"recipients": ""}, "recipients"),
        ("email", MAIL | {"sender": ""}, "sender"),
        ("email", MAIL | {"user": "li"}, "password"),
        ("email", MAIL | {"user": "li", "password": "密码"}, "ASCII"),
    ],
)
def test_wrong_input_is_refused_with_a_reason_that_holds_no_secret(engine, kind, changes, reason):
    with pytest.raises(UsageError, match=reason) as raised:
        channels.save(engine.context(), kind, "", **changes)
    assert TOKEN not in str(raised.value) and channels.all_channels(engine.context()) == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_mail_goes_encrypted_and_with_its_login(engine, tmp_path, monkeypatch, security):
    admin, certificate = engine.context(), make_certificate(tmp_path)
    appearance.change(admin, "学校\r\nBcc: x@example.com", "", None)
    with mail_server(password=PASSWORD, certificate=certificate, implicit=security == "tls") as inbox:
        login = {"user": "li@example.edu", "password": PASSWORD, "security": security}
        channels.save(admin, "email", "", address=inbox.address, recipients="it@example.edu", **login)
        assert "not trusted" in channels.test(admin, "email") and not inbox.logins
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
        assert channels.test(admin, "email") is None
        [message] = inbox.messages
        assert (message["From"], message["To"]) == ("Xunmi <li@example.edu>", "it@example.edu")
        assert message["Subject"].startswith("Xunmi (学校 Bcc") and "Bcc" not in message
        assert message.get_content_type() == "text/plain"
        channels.save(admin, "email", "", password="wrong")
        assert "授权码" in translate(channels.test(admin, "email"), "zh")
    for moved in ({"address": "127.0.0.1:1"}, {"security": "none"}):
        with pytest.raises(UsageError, match="Give the password"):
            channels.save(admin, "email", "", **moved)


def test_the_commands_with_a_webhook(home):
    bodies, path = [], f"/a%2Fb/{TOKEN}?x=1+2&y=%26"
    with web_server({path: lambda request: bodies.append(json.loads(request.body)) or "ok"}) as site:
        address = site.url.replace("//", "//li:p%40ss@") + path
        run(home, "alerts", "add", "webhook", address, "--site", "https://search.example.edu")
        run(home, "alerts", "test")
        assert bodies[0]["message"].endswith("\nhttps://search.example.edu/admin/")
        assert site.requests[0][2]["Authorization"] == "Basic " + base64.b64encode(b"li:p@ss").decode()
        site.pages[path] = redirect("/elsewhere", 307)
        said = run(home, "alerts", "test", "webhook", expect=1).stdout
        assert "code 307" in said and "/elsewhere" not in site.asked()
    [listed] = run_json(home, "alerts", "list")
    assert listed["server"] == f"127.0.0.1:{site.port}" and TOKEN not in str(listed) + said
    assert [each["key"] for each in run_json(home, "alerts", "problems", expect=1)] == ["channel-1"]
    run(home, "alerts", "remove", "webhook")
    assert run_json(home, "alerts", "problems") == []
