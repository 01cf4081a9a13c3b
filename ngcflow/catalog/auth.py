"""Getting, and renewing, permission to read one repository, or a registry's list of them."""

from __future__ import annotations

import math
import re
import threading
import time
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from ngcflow.catalog.credentials import IDENTITY_TOKEN, Login, find_login
from ngcflow.catalog.replies import Reply, host_of, is_safe_step
from ngcflow.catalog.transport import Transport
from ngcflow.errors import Problem, ServiceError
from ngcflow.images.reference import NGC

_REFUSALS = (401, 402, 403, 412)
_MAY_SEE_THE_NGC_KEY = (NGC, "authn.nvidia.com", "api.ngc.nvidia.com")
_DEFAULT_TOKEN_SECONDS = 60
_VISIBLE_ASCII = r"[!-~]+"
_CHALLENGE_PARAMETER = r'\b(\w+)=(?:"([^"]*)"|([^\s,]*))'


class _Challenge(NamedTuple):
    """What a registry's WWW-Authenticate header asks for: a token from a realm, or else a password."""

    is_bearer: bool
    realm: str = ""
    scope: str = ""
    service: str = ""


class Authoriser:
    """Sends a registry's requests. It is shared by threads, which then share one token."""

    def __init__(self, transport: Transport, base: str, login_host: str, scope: str) -> None:
        self._transport = transport
        self._base = base
        self._login_host = login_host
        self._scope = scope
        self._lock = threading.Lock()
        self._challenge: _Challenge | None = None
        self._authorization: str | None = None
        self._expires = 0.0
        self.anonymous = False
        """Whether the login was refused, and requests now go without it."""
        self.login: Login | None = None
        """The login that was offered, if any."""
        self.notes: list[Problem] = []

    def get(self, url: str, headers: dict[str, str], *, stream: bool = False) -> Reply:
        reply = self._send(url, headers, stream)
        if reply.status not in _REFUSALS or self.login is None or self.anonymous:
            return reply
        # An expired key, or a licence that one's organisation has not accepted, also blocks public images.
        self._set_anonymous(True)
        without_login = self._send(url, headers, stream)
        if without_login.status in _REFUSALS:
            self._set_anonymous(False)
            return reply
        message = f"{host_of(self._base)} refused the login in {self.login.origin} (HTTP {reply.status})."
        remedy = "The request worked without a login, but a pull that uses it may fail."
        self.notes.append(Problem(message, remedy))
        return without_login

    def _set_anonymous(self, anonymous: bool) -> None:
        with self._lock:
            self.anonymous = anonymous
            self._authorization = None

    def _send(self, url: str, headers: dict[str, str], stream: bool) -> Reply:
        """Send the request, and once more with a new authorization if the registry asks for one."""
        last_sent = None
        for _ in range(2):
            with self._lock:
                is_renewed = False
                if self._challenge is not None and self._needs_renewal(last_sent):
                    refusal = self._renew(self._challenge)
                    if refusal:
                        return refusal
                    is_renewed = True
                last_sent = self._authorization
            all_headers = dict(headers)
            if last_sent:
                all_headers["Authorization"] = last_sent
            reply = self._transport.get(url, all_headers, stream=stream)
            if reply.status != 401 or reply.redirected or is_renewed:
                break
            # Only the first challenge counts. For an expired token, nvcr.io names a realm that then refuses.
            if self._challenge is None:
                self._challenge = _parse_challenge(reply.headers.get("www-authenticate", ""))
        return reply

    def _needs_renewal(self, refused: str | None) -> bool:
        """Another thread may already have replaced the authorization that was refused."""
        return self._authorization in (None, refused) or time.monotonic() > self._expires

    def _renew(self, challenge: _Challenge) -> Reply | None:
        """Set the authorization, or return the reply that refuses it."""
        if not challenge.is_bearer:
            login = self._login_for(self._base)
            self._authorization = None
            if login:
                self._authorization = login.basic
            self._expires = math.inf
            return None

        reply = self._ask_for_token(challenge, self._login_for(challenge.realm))
        if reply.status != 200:
            return reply
        grant = reply.json()
        token = grant.get("token") or grant.get("access_token")
        if not isinstance(token, str) or not re.fullmatch(_VISIBLE_ASCII, token):
            raise ServiceError(Problem(f"{host_of(challenge.realm)} answered a login without a token."))
        lifetime = grant.get("expires_in")
        if not isinstance(lifetime, int) or not 0 < lifetime < 1e9:
            lifetime = _DEFAULT_TOKEN_SECONDS
        self._authorization = f"Bearer {token}"
        self._expires = time.monotonic() + 0.9 * lifetime
        return None

    def _login_for(self, url: str) -> Login | None:
        """The login that may be sent to this address."""
        if not is_safe_step(self._base, url):
            message = f"{host_of(self._base)} asks for a login at an address that is not HTTPS."
            raise ServiceError(Problem(message))
        if self.anonymous:
            return None
        if self._login_host == NGC and host_of(url) not in _MAY_SEE_THE_NGC_KEY:
            return None
        if self.login is None:
            self.login = find_login(self._login_host)
        return self.login

    def _ask_for_token(self, challenge: _Challenge, login: Login | None) -> Reply:
        # nvcr.io names no service, and its realm has been seen with a query of its own.
        realm = urlsplit(challenge.realm)
        query = dict(parse_qsl(realm.query))
        query["scope"] = challenge.scope or self._scope
        if challenge.service:
            query["service"] = challenge.service
        if login and login.user == IDENTITY_TOKEN:
            form = {
                **query,
                "grant_type": "refresh_token",
                "refresh_token": login.password,
                "client_id": "ngcflow",
            }
            return self._transport.get(realm._replace(query="").geturl(), form=form)
        headers = {}
        if login:
            headers["Authorization"] = login.basic
        return self._transport.get(realm._replace(query=urlencode(query)).geturl(), headers)


def _parse_challenge(header: str) -> _Challenge:
    bearer = re.search(r"(?i)\bbearer\s+(.*)", header)
    if not bearer:
        return _Challenge(is_bearer=False)
    parameters: dict[str, str] = {}
    for name, quoted, bare in re.findall(_CHALLENGE_PARAMETER, bearer[1]):
        parameters.setdefault(name.lower(), quoted or bare)
    return _Challenge(
        is_bearer=True,
        realm=parameters.get("realm", ""),
        scope=parameters.get("scope", ""),
        service=parameters.get("service", ""),
    )
