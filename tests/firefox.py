"""Real headless Firefox, driven through its own WebDriver BiDi port on this machine."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from itertools import count

from browser import installed
from websockets.sync.client import connect

PATIENCE = 120
QUIET = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, count(), []
        self.ask("session.new", capabilities={})
        self.ask("session.subscribe", events=["log.entryAdded"])
        self.context = self.ask("browsingContext.create", type="tab")["context"]

    def ask(self, method, **params):
        self.socket.send(json.dumps({"id": (number := next(self.numbers)), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address, selector):
        """Load the page afresh, and return the texts of `selector` once there are any."""
        for url in ("about:blank", address):
            self.ask("browsingContext.navigate", context=self.context, url=url, wait="complete")
        script = f"""new Promise(function look(found) {{
            const nodes = document.querySelectorAll({json.dumps(selector)});
            nodes.length ? found([...nodes].map((node) => node.textContent)) : setTimeout(look, 50, found);
        }})"""
        answer = self.ask("script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True)
        return [text["value"] for text in answer["result"]["value"]]

    def pdf(self):
        """On A4, without the shrinking that would hide a page that is too wide."""
        sheet = {"page": {"width": 21.0, "height": 29.7}, "shrinkToFit": False}
        return base64.b64decode(self.ask("browsingContext.print", context=self.context, **sheet)["data"])


@contextmanager
def firefox(profile):
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in QUIET.items())
    (profile / "user.js").write_text("".join(preferences))
    words = [installed("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile]
    environment = {**os.environ, "HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(
        [*words, "--remote-debugging-port", "0"], stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "listening on ws://" in line)
            with connect(f"{address}/session", max_size=None, open_timeout=PATIENCE, proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
