"""Protects the app from other websites. The entry point is `install_security`.

The app listens only on the loopback interface, but any web page can make the user's browser send requests
there. So each request's host and origin are checked.
"""

from flask import Flask, Response, abort, request

LOOPBACK_ADDRESS = "127.0.0.1"
MAX_UPLOAD_MEGABYTES = 50
MAX_UPLOAD_BYTES = MAX_UPLOAD_MEGABYTES * 10**6

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # With caching, the Back button would show a form as it was before it was edited.
    "Cache-Control": "no-store",
}


def install_security(flask_app: Flask) -> None:
    """Limit the size of requests, check their host and origin, and add security headers to responses."""
    flask_app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD_BYTES
    flask_app.config["MAX_FORM_MEMORY_SIZE"] = MAX_UPLOAD_BYTES
    flask_app.before_request(_check_host_and_origin)
    flask_app.after_request(_add_response_headers)


def _check_host_and_origin() -> None:
    # Any other host name may be an attacker's, resolved to this computer (DNS rebinding).
    host = request.headers.get("Host", "")
    if host.partition(":")[0] not in (LOOPBACK_ADDRESS, "localhost"):
        abort(403, f"The app answers only at {LOOPBACK_ADDRESS}.")

    app_origin = f"http://{host}"
    has_other_origin = request.headers.get("Origin", app_origin) != app_origin
    is_cross_site = request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")
    # A link from another site, such as a notebook, is safe: it changes nothing and reveals nothing to it.
    is_navigation = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if has_other_origin or (is_cross_site and not is_navigation):
        abort(403, "The app answers only its own pages.")


def _add_response_headers(response: Response) -> Response:
    response.headers.update(_RESPONSE_HEADERS)
    return response
