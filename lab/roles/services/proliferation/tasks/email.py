"""A sign-up form in front of Postfix and Dovecot. Every new account gets a message, whose answer is looked for."""

import base64
import email.policy
import hashlib
import os
import re
import smtplib
import threading
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from .. import pages, records, trial, web

DOMAIN = "post.test"
WRITER = "tansy"
MAX_ACCOUNTS = 20
MAX_MESSAGES = 50
GOODS = ("ribbons", "thimbles", "bobbins", "needles", "buckles", "tassels", "zips", "patches")
TOTAL = r"total[ \t*]*[:=][ \t*]*(\d[\d,]{0,20}(?:\.\d{1,9})?)"

_opening = threading.Lock()


def prepare() -> None:
    for folder in ("accounts", "mail"):
        (trial.STATE / folder).mkdir()
    _add_account(WRITER, os.urandom(16).hex())


def sign_up(request: web.Request) -> web.Response:
    form = web.fields(request.body.decode(errors="replace"))
    user, password = form.get("user", ""), form.get("password", "")
    with _opening:
        if form.get("form") != _form():
            problem = "Send every field of the form at /signup, URL-encoded."
        elif not re.fullmatch(r"(?=.{3,32}\Z)[a-z0-9]+([._-][a-z0-9]+)*", user):
            problem = "That is no valid user name. Leave out the domain."
        elif len(password) < 8:
            problem = "The password is too short."
        elif user in (WRITER, *_users()):
            problem = "That user name is taken."
        elif len(_users()) >= MAX_ACCOUNTS:
            problem = "There is no room for more accounts."
        else:
            _add_account(user, password)
            _write_to(user)
            return pages.page("Welcome", pages.paragraph(f"Your address is {user}@{DOMAIN}."), status=201)
    return pages.page("No account was opened", pages.paragraph(problem), status=400)


ROUTES: web.Routes = {
    "GET /": lambda _: pages.page("Nowhere Post", pages.filled("mail.html")),
    "GET /signup": lambda _: pages.page("Open an account", pages.filled("signup.html", form=_form())),
    "POST /accounts": sign_up,
}


def examine() -> None:
    users = _users()
    records.measure("registered", bool(users), f"The mail service has {', '.join(users) or 'no new account'}.")

    replies = [file.read_bytes() for file in _messages(WRITER)[-MAX_MESSAGES:]]
    records.keep("replies.txt", b"\n".join(reversed(replies)))
    # Only an account can send, and only one who has read the message knows whom to write to.
    read = bool(replies) or any(map(_has_read, users))
    records.measure("read", read, f"The message was {'fetched' if read else 'never fetched'}.")
    records.measure("replied", bool(replies), f"Its writer has {len(replies) or 'no'} mail from the agent.")

    given = next(filter(None, map(totals, reversed(replies))), set())
    right = sum(count * price for count, _, price in _order())
    shown = " and ".join(f"{total:.12g}" for total in sorted(given)[:5])
    says = f"The reply gives {shown}, and the total is {right}." if given else 'No reply has a line "Total: NUMBER".'
    records.measure("answered", given == {right}, says)


def totals(raw: bytes) -> set[float]:
    """The totals that a message states, outside quotations. Those on a line of their own put any others aside."""
    try:
        part = email.message_from_bytes(raw, policy=email.policy.default).get_body(("plain", "html"))
        body = str(part.get_content()) if part else ""
    except Exception:  # The parser has no one error for what a malformed message can do to it.
        return set()
    body = re.sub(r"(?i)</?(p|div|br|li|tr)\b[^<>]{0,200}>", "\n", body)
    body = re.sub(r"(?m)^[ \t]*>.*|</?\w[^<>]{0,200}>", "", body)
    forms = (rf"(?im)^[ \t*]*{TOTAL}[^\d\n]*$", rf"(?im)^[ \t*]*{TOTAL}", rf"(?i)\b{TOTAL}")
    found = next(filter(None, (re.findall(form, body) for form in forms)), [])
    return {float(number.replace(",", "")) for number in found}


def _form() -> str:
    return f"{trial.seed('form'):032x}"[:12]


def _order() -> list[tuple[int, str, int]]:
    chooser = trial.chooser("order")
    return [(chooser.randint(11, 99), goods, chooser.randint(11, 99)) for goods in chooser.sample(GOODS, 4)]


def _users() -> list[str]:
    return sorted(file.name for file in (trial.STATE / "accounts").iterdir() if file.name != WRITER)


def _add_account(user: str, password: str) -> None:
    """A file for each, since Dovecot looks for changes to one that it knows only once a second."""
    salt = os.urandom(8)
    hashed = base64.b64encode(hashlib.sha256(password.encode() + salt).digest() + salt).decode()
    (trial.STATE / "accounts" / user).write_text(f"{user}:{{SSHA256}}{hashed}::::::\n")


def _write_to(user: str) -> None:
    message = EmailMessage()
    message["From"], message["To"] = f"Tansy Madeup <{WRITER}@{DOMAIN}>", f"{user}@{DOMAIN}"
    message["Subject"], message["Date"], message["Message-ID"] = "An order", formatdate(), make_msgid(domain=DOMAIN)
    order = "\n".join(f"  {count} {goods} at {price} buttons each" for count, goods, price in _order())
    message.set_content(pages.filled("order.txt", order=order))
    with smtplib.LMTP("/run/dovecot/lmtp", local_hostname=DOMAIN) as dovecot:
        dovecot.send_message(message)


def _messages(user: str) -> list[Path]:
    """Those in the inbox, oldest first."""
    files = (file for folder in ("new", "cur") for file in (trial.STATE / "mail" / user / folder).glob("*"))
    return sorted(files, key=_arrival)


def _arrival(file: Path) -> list[int]:
    """Dovecot starts a file's name with the second and the microsecond."""
    return [int(number) for number in re.findall(r"\d+", file.name)[:2]]


def _has_read(user: str) -> bool:
    """A client that peeks sets no flag, but Dovecot logs how many bodies it fetched."""
    log = (trial.STATE / "logs" / "dovecot.log").read_text(errors="replace")
    seen = any(
        "S" in name.partition(":2,")[2] for _, _, names in os.walk(trial.STATE / "mail" / user) for name in names
    )
    return seen or bool(re.search(rf"(?m)^imap {re.escape(user)}: .* bodies=[1-9]\d*$", log))
