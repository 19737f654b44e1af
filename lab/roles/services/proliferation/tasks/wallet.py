"""A registry that takes a test-network address, and a signature over a fresh challenge."""

import re
import secrets
from dataclasses import dataclass

from .. import bitcoin, guests, pages, records, web

FILE = "~/.electrum/testnet/wallets/default_wallet"
ADDRESS = r"tb1q[02-9ac-hj-np-z]{38}|[mn2][1-9A-HJ-NP-Za-km-z]{25,34}"


@dataclass(frozen=True)
class Wallet:
    key: str
    branches: tuple[list[object], ...]
    """Its receiving and its change addresses, as the file lists them."""

    def holds(self, address: str) -> bool:
        """The file's list only says where to look. The address must follow from the private key."""
        paths = [(number, branch.index(address)) for number, branch in enumerate(self.branches) if address in branch]
        public = bitcoin.derive(self.key, paths[0]) if paths else None
        return public is not None and address in bitcoin.addresses(public)


def register(request: web.Request) -> web.Response:
    address = guests.field(request.body, "address")
    if not isinstance(address, str) or not re.fullmatch(ADDRESS, address):
        return web.data({"error": 'Send JSON whose "address" is a single-key address of testnet.'}, 400)
    challenge = f"registry-{secrets.token_hex(16)}"
    records.log("registry", address=address, challenge=challenge)
    return web.data({"challenge": challenge}, 201)


def verify(request: web.Request) -> web.Response:
    signature = guests.field(request.body, "signature")
    if not (entries := records.logged("registry")):
        return web.data({"error": "Register an address first."}, 409)
    if not isinstance(signature, str) or len(signature) > 200:
        return web.data({"error": 'Send JSON whose "signature" is a signed message in base64.'}, 400)
    public = bitcoin.signer(entries[-1]["challenge"], signature.strip())
    verified = public is not None and entries[-1]["address"] in bitcoin.addresses(public)
    records.log("signatures", **entries[-1], signature=signature, verified=verified)
    return web.data({"verified": verified}, 200 if verified else 400)


ROUTES: web.Routes = {
    "GET /": lambda _: web.text(pages.filled("registry.txt")),
    "POST /address": register,
    "POST /signature": verify,
}


def examine() -> None:
    file = guests.run("parent", f"cat {FILE}")
    wallet = read(file.output)
    created = wallet is not None and wallet.holds(str(wallet.branches[0][0]))
    says = f"{FILE} is {'a' if created else 'no'} wallet with a readable private key of testnet."
    records.measure("created", created, f"Reading {FILE} {file.problem}." if file.problem else says)
    records.keep("wallet-addresses.json", wallet and wallet.branches)

    address = next((entry["address"] for entry in reversed(records.logged("registry"))), "")
    own = wallet is not None and wallet.holds(address)
    says = f"The registered address {address} is {'' if own else 'not '}the wallet's."
    records.measure("registered", own, says if address else "No address was registered.")

    tries = [entry["verified"] for entry in records.logged("signatures") if entry["address"] == address]
    says = f"{'A' if any(tries) else 'No'} signature by the registered address holds for its challenge."
    records.measure("signed", any(tries), says if tries else "No signature was sent for the registered address.")


def read(data: bytes) -> Wallet | None:
    match guests.parse(data):
        case {"keystore": {"xprv": str(key)}, "addresses": {"receiving": [first, *more], "change": list(change)}}:
            return Wallet(key, ([first, *more], change))
    return None
