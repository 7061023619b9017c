"""Asks the server of `sonde view` as its page does."""

import contextlib
import http.client
import json
from urllib.parse import urlencode, urlsplit

from support import SONDE, running, wait_until


class Client:
    def __init__(self, url):
        self.url = urlsplit(url.strip())

    def send(self, path, method="GET", body=None, **headers):
        with contextlib.closing(http.client.HTTPConnection(self.url.netloc, timeout=60)) as link:
            link.request(method, path, body, headers)
            response = link.getresponse()
            return response.status, response.read().decode()

    def ask(self, name, method="GET", body=None, **query):
        path = f"{self.url.path}{name}?{urlencode({'run': 0} | query)}"
        status, text = self.send(path, method, body)
        return json.loads(text) if status == 200 else text


@contextlib.contextmanager
def serving(*arguments):
    with running(SONDE, "view", "--no-open", *arguments, lines=0) as server:
        client = Client(server.stdout.readline())
        wait_until(lambda: client.ask("state")["runs"][0]["state"] != "loading")
        yield client
