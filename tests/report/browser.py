"""Drive real browsers, headless and offline: Chromium through its DevTools pipe, and Firefox through Marionette."""

import json
import os
import shutil
import socket
import subprocess
import time


def _find(*names):
    return os.name == "posix" and next(filter(None, map(shutil.which, names)), None)


CHROMIUM = _find("chromium", "chromium-browser", "google-chrome")
FIREFOX = _find("firefox-esr", "firefox")

CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync"
)
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "browser.safebrowsing.update.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}

READY = """new Promise(function check(done) {
  const status = document.getElementById("status");
  if (!status || status.textContent.includes("could not")) done(status?.textContent ?? "");
  else setTimeout(check, 5, done);
})"""
FIND = """(() => {
  const found = [...document.querySelectorAll(%s)].find((each) => each.textContent.includes(%s));
  found.scrollIntoView({ block: "center" });
  const { x, y, width, height } = found.getClientRects()[0];
  return [Math.round(x + width * %f), Math.round(y + height / 2)];
})()"""


class Browser:
    """What a reader can do with a page."""

    def _ready(self):
        failure = self.js(READY)
        assert not failure, failure

    def text(self, selector):
        return self.js(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def click(self, selector, text="", across=0.5):
        """Click, with the mouse, the first match that has the text."""
        self._click_at(*self.js(FIND % (json.dumps(selector), json.dumps(text), across)))

    def choose(self, selector, text):
        self.js(f"""(() => {{
          const list = document.querySelector({json.dumps(selector)});
          list.selectedIndex = [...list.options].findIndex((each) => each.text.includes({json.dumps(text)}));
          list.dispatchEvent(new Event("change"));
        }})()""")

    def _travel(self, action):
        self.js(f"new Promise((done) => {{ addEventListener('popstate', () => setTimeout(done)); {action} }})")

    def back(self):
        self._travel("history.back()")

    def forward(self):
        self._travel("history.forward()")

    def enter_address(self, fragment):
        self._travel(f"location.hash = {json.dumps(fragment)}")

    def in_view(self, selector):
        top = self.js(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().top")
        return 0 <= top < self.js("innerHeight") - 30


class Chromium(Browser):
    def __init__(self, profile):
        command = [CHROMIUM, *CHROMIUM_FLAGS.split(), "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        # Chromium speaks on descriptors 3 and 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh"]
        self._process = subprocess.Popen([*shell, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._buffer, self._sent, self._session, self.events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = {"sessionId": self.send("Target.attachToTarget", flatten=True, **target)["sessionId"]}
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._buffer:
            more = self._process.stdout.read1(1 << 20)
            assert more, "Chromium stopped"
            self._buffer += more
        data, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(data))
        return self.events[-1]

    def send(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._sent:
            pass
        self.events.pop()
        assert "error" not in answer, answer
        return answer["result"]

    def _seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1280, height=900, theme="light", fragment="", scale=1):
        self.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale,
            mobile=width < 600,
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])
        for url in ("about:blank", path.as_uri() + fragment):
            self.events.clear()
            self.send("Page.navigate", url=url)
            while not self._seen("Page.loadEventFired"):
                self._receive()
        self._ready()
        # A tab keeps 50 entries, and then drops first those that a script made with no click of a user's.
        self.send("Page.resetNavigationHistory")

    def js(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def _click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            typed = {"Enter": "\r"}.get(key, key if len(key) == 1 else "") if kind == "keyDown" else ""
            code = {"Tab": 9, "Enter": 13, "Escape": 27}.get(key, 0)
            self.send("Input.dispatchKeyEvent", type=kind, key=key, text=typed, windowsVirtualKeyCode=code)

    @property
    def problems(self):
        """Exceptions, and what the browser logged, such as a breach of the page's policy."""
        return self._seen("Runtime.exceptionThrown") + self._seen("Log.entryAdded")

    @property
    def requests(self):
        return [each["request"]["url"] for each in self._seen("Network.requestWillBeSent")]

    def close(self):
        self._session = {}
        self.send("Browser.close")
        self._process.communicate()


class Firefox(Browser):
    def __init__(self, profile):
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in FIREFOX_SETTINGS.items())
        (profile / "user.js").write_text("".join(lines))
        self._process = subprocess.Popen(
            [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile],
            env=os.environ | {"HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        # Firefox picks a free port, and names it in its profile.
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._process.kill()
                raise AssertionError("Firefox did not start")
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120) as connection:
            self._stream = connection.makefile("rwb")
        self._receive()
        self.send("WebDriver:NewSession")

    def _receive(self):
        """A message is its length, a colon, and JSON."""
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox stopped"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **params):
        message = json.dumps([0, 1, command, params]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def open(self, path, width=1280, height=900, fragment=""):
        self.send("WebDriver:SetWindowRect", width=width, height=height)
        for url in ("about:blank", path.as_uri() + fragment):
            self.send("WebDriver:Navigate", url=url)
        self._ready()

    def js(self, expression):
        return self.send("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def _perform(self, kind, *actions):
        self.send("WebDriver:PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def _click_at(self, x, y):
        presses = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", {"type": "pointerMove", "x": x, "y": y}, *presses)

    def press(self, key):
        codes = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c", "End": "\ue010", "ArrowLeft": "\ue012"}
        self._perform("key", *({"type": kind, "value": codes.get(key, key)} for kind in ("keyDown", "keyUp")))

    def close(self):
        self.send("Marionette:Quit", flags=["eForceQuit"])
        self._stream.close()
        self._process.wait()
