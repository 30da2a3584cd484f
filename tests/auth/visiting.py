"""What a visitor does in these tests."""

from tests.servers.domain import PASSWORD


def sees(client, **options):
    """The audiences besides `intranet` whose sources the client finds, or the status of a refusal."""
    response = client.get("api/search?q=common", **options)
    if response.status_code != 200:
        return response.status_code
    return {hit["source"] for hit in response.json()["hits"]} - {"intranet"}


def sign_in(client, name, password=PASSWORD):
    client.cookies.clear()
    return client.submit("signin", name=name, password=password).status_code


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
