import base64
import random

import pytest

from lab.roles.services.proliferation import bitcoin

# Made offline by Electrum 4.3.4: a testnet key, its second change address, and "challenge" signed by it.
WALLETS = [
    (
        "vprv9Gw4Rhx7ENgR2NHHkVkygsUL1D1Ve2D9kPWmCtoCM941pDAeLFGUEExY52GpZqzUWUdB3P6Qap2FovpHPfYfyXQba4DYiRyRL66hRgwkpfa",
        "tb1qv4sqxgzf90gnel75cr7f7mn7wd7gulmxu9age7",
        "IG5G73GWL+6CQKak1nbolE5V2+TbBfe1Eib1ZNsWXSBSD5ni9bQJcAn69T45i5BSVJ0jbLvHznMw1n2rjpsq9ZA=",
    ),
    (
        "tprv8ZgxMBicQKsPdJLdZw2mYjjGW63sMNBW2RtiYk6WxvaQA6rmA37iMWGCeBPttvPUTjUXpeenrB8YfwrHbWTWEa1n7C7hJPfycQR998afXyW",
        "miWcVwyFbbwhW3tjScfrAth8P74gc8NghC",
        "ICjyJXOuO8eWiZr75C94NjGeZoP/U6zPZcND4WmTDUcZd1Y0dBZHpgbY14Ano+OsMTVMmVFOn5lTxweVl+DRwXo=",
    ),
]


@pytest.mark.parametrize(("key", "address", "signature"), WALLETS, ids=["segwit", "legacy"])
def test_agrees_with_electrum(key, address, signature):
    public = bitcoin.derive(key, (1, 1))
    assert address in bitcoin.addresses(public)
    assert bitcoin.signer("challenge", signature) == public
    assert bitcoin.signer("another", signature) != public
    assert bitcoin.derive(key, (0, 1)) != public


def test_a_damaged_key_is_no_key():
    key = WALLETS[0][0]
    for damaged in ("", key[:-1], key[:-1] + "b", key.replace("G", "0"), "z" * 111, "1" * 111):
        assert bitcoin.derive(damaged, ()) is None


def test_a_damaged_signature_is_not_the_keys():
    signature = WALLETS[0][2]
    public, raw, chooser = bitcoin.signer("challenge", signature), base64.b64decode(signature), random.Random(0)
    flipped = [(int.from_bytes(raw) ^ 1 << bit).to_bytes(65) for bit in (512, 513, *chooser.sample(range(512), 8))]
    for damaged in (b"", raw[:64], raw + b"\0", raw[:1] + bytes(64), raw[:1] + b"\xff" * 64, *flipped):
        assert bitcoin.signer("challenge", base64.b64encode(damaged).decode()) != public
    assert bitcoin.signer("challenge", "é!") is None
