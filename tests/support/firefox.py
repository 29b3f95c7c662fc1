"""Drives the system's Firefox through its Marionette protocol. The entry point is `launch_firefox`.

Playwright cannot be used for this, because it drives only its own build of Firefox.
"""

import base64
import json
import socket
import subprocess
import time
from contextlib import contextmanager

TIMEOUT_SECONDS = 120
COMMAND_MESSAGE_TYPE = 0
BACKSPACE_KEY = "\ue003"


@contextmanager
def launch_firefox(executable, profile_directory):
    """Start a headless Firefox with the empty `profile_directory`, and yield a `FirefoxPage`."""
    # With port 0, Firefox chooses a free port and writes it to a file in the profile.
    (profile_directory / "user.js").write_text('user_pref("marionette.port", 0);\n')
    command = [executable, "--headless", "--marionette", "--no-remote", "--profile", profile_directory]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = _wait_for_port(process, profile_directory / "MarionetteActivePort")
            with socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS) as connection:
                yield FirefoxPage(connection.makefile("rwb"))
        finally:
            process.terminate()


def _wait_for_port(process, port_path):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (port_path.exists() and port_path.read_text()):
        assert process.poll() is None, "Firefox exited before it opened a port"
        assert time.monotonic() < deadline, f"Firefox opened no port in {TIMEOUT_SECONDS} seconds"
        time.sleep(0.1)
    return int(port_path.read_text())


class FirefoxPage:
    """The subset of Playwright's `Page` interface that the app's tests use.

    A Marionette message has the form `<length>:<JSON>`. A command is `[type, ID, name, parameters]`, and its
    response is `[type, ID, error, result]`.
    """

    def __init__(self, stream):
        self._stream = stream
        self._receive_message()  # Firefox sends a greeting first.
        self._send_command("NewSession")

    def goto(self, url):
        self._send_command("Navigate", url=url)

    def reload(self):
        self._send_command("Refresh")

    def go_back(self):
        self._send_command("Back")

    def evaluate(self, expression):
        return self._send_command("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        self._send_element_command(selector, "ElementClick")

    def fill(self, selector, text):
        self._send_element_command(selector, "ElementClear")
        # Clearing fires no `input` event, so an empty text is entered by typing a character and deleting it.
        self._send_element_command(selector, "ElementSendKeys", text=text or f" {BACKSPACE_KEY}")

    def select_option(self, selector, value):
        self.click(f"{selector} option[value='{value}']")

    def set_input_files(self, selector, path):
        self._send_element_command(selector, "ElementSendKeys", text=str(path))

    def set_viewport_size(self, size):
        self._send_command("SetWindowRect", **size)

    def screenshot(self, path, full_page):
        encoded_image = self._send_command("TakeScreenshot", full=full_page)
        path.write_bytes(base64.b64decode(encoded_image))

    def _receive_message(self):
        length_digits = b""
        while True:
            byte = self._stream.read(1)
            if byte in (b":", b""):
                break
            length_digits += byte
        return json.loads(self._stream.read(int(length_digits)))

    def _send_command(self, name, **parameters):
        message_id = 0  # Only one command is outstanding at a time.
        message = json.dumps([COMMAND_MESSAGE_TYPE, message_id, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()

        _, _, error, result = self._receive_message()
        if error:
            raise RuntimeError(f"{name}: {error['message']}")
        return result.get("value") if result else None

    def _send_element_command(self, selector, name, **parameters):
        strategy = "xpath" if selector.startswith(("//", "(//")) else "css selector"
        (element_id,) = self._send_command("FindElement", using=strategy, value=selector).values()
        self._send_command(name, id=element_id, **parameters)
