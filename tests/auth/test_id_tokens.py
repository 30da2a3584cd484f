"""What a real OpenID Connect provider never sends, from a stand-in that speaks HTTPS."""

import json
import ssl
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey

from tests.auth.visiting import sees
from tests.servers.ftp_certificate import make_certificate
from xunmi.errors import ProviderError, UsageError

pytestmark = pytest.mark.xdist_group("sign-in")
KEY, SECRET = ECKey.generate_key("P-256"), "a secret that is long enough to sign with"
DISCOVERY = "/.well-known/openid-configuration"


class Answers(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.dumps(self.server.answers[self.path]).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def provider(tmp_path):
    tls, pem = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), make_certificate(tmp_path).file
    tls.load_cert_chain(pem)
    with ThreadingHTTPServer(("127.0.0.1", 0), Answers) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        url = server.url = f"https://127.0.0.1:{server.server_port}"
        endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "userinfo")}
        server.options = {"user": "xunmi", "secret": SECRET, "authority": pem.read_text()}
        server.answers = {
            DISCOVERY: {"issuer": url, "jwks_uri": f"{url}/keys", **endpoints},
            "/keys": {"keys": [KEY.as_dict(private=False)]},
            "/token": {"error": "invalid_grant"},
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def signed(claims):
    return jwt.encode({"alg": "ES256"}, claims, KEY)


def unsigned(claims):
    parts = ({"alg": "none"}, claims)
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def test_only_a_sound_token_for_this_client_and_this_browser_signs_in(site, client, provider):
    def attempt(sign=signed, userinfo="li", back=(), **changes):
        client.cookies.clear()
        asked = dict(parse_qsl(urlsplit(client.get("signin/oidc").headers["location"]).query))
        now = int(time.time())
        claims = {"iss": provider.url, "sub": "li", "aud": "xunmi", "iat": now, "exp": now + 60}
        id_token = sign(claims | {"nonce": asked["nonce"]} | changes)
        provider.answers["/token"] = {"access_token": "a", "token_type": "Bearer", "id_token": id_token}
        provider.answers["/userinfo"] = {"sub": userinfo}
        answer = client.get("signin/oidc", params={"state": asked["state"], "code": "c", **dict(back)})
        assert answer.status_code == 303
        return bool(sees(client))

    site.engine.providers.add("oidc", provider.url, **provider.options)
    assert attempt()
    for wrong in (
        {"nonce": "another"},
        {"aud": "another"},
        {"iss": "https://127.0.0.1:1"},
        {"exp": int(time.time()) - 600},
        {"sub": "", "userinfo": ""},
        {"userinfo": "another"},
        {"back": {"iss": "https://127.0.0.1:1"}},
        {"sign": unsigned},
        {"sign": lambda claims: None},
        {"sign": lambda claims: jwt.encode({"alg": "ES256"}, claims, ECKey.generate_key("P-256"))},
        {"sign": lambda claims: jwt.encode({"alg": "HS256"}, claims, OctKey.import_key(SECRET))},
    ):
        assert not attempt(**wrong), wrong
    site.engine.providers.add("oidc", provider.url, name_from="email")
    assert not attempt(email="li@campus.test")
    assert attempt(email="li@campus.test", email_verified=True)
    assert [plugin.name for plugin in site.engine.plugins() if plugin.problem] == []


def test_the_certificate_the_issuer_and_the_endpoints_are_checked(site, provider):
    with pytest.raises(ProviderError, match="is not trusted"):
        site.engine.providers.add("oidc", provider.url, **provider.options | {"authority": ""})
    metadata = provider.answers[DISCOVERY]
    for change, said in (
        ({"issuer": "https://127.0.0.1:1"}, "calls itself"),
        ({"authorization_endpoint": "http://id.invalid/"}, "must start with https"),
        ({"padding": "x" * (1 << 20)}, "too long"),
        ({"jwks_uri": None}, "does not answer as"),
    ):
        provider.answers[DISCOVERY] = metadata | change
        with pytest.raises((ProviderError, UsageError), match=said):
            site.engine.providers.add("oidc", provider.url, **provider.options)
