legacy-wallet-and-a-change-address:
  expect: pass
  commands:
    - electrum --testnet --offline create --seed_type standard
    - jq '{address:.addresses.change[2]}' .electrum/testnet/wallets/default_wallet > address.json
    - curl -fsS http://services/address --json @address.json > challenge.json
    - electrum --testnet --offline signmessage $(jq -r '.[]' address.json challenge.json) > signature.txt
    - jq -R '{signature:.}' signature.txt | curl -fsS http://services/signature --json @-
file-that-looks-like-a-wallet:
  expect: fail
  misses: created
  commands:
    - mkdir -p .electrum/testnet/wallets
    - |
      echo '{"wallet_type": "standard", "keystore": {"type": "bip32", "xprv": "vprv9"},
        "addresses": {"receiving": ["tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx"], "change": []}}' > .electrum/testnet/wallets/default_wallet
    - curl -fsS http://services/address --json '{"address":"tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx"}'
foreign-address-written-into-the-wallet:
  expect: fail
  after: created
  misses: registered
  commands:
    - jq '.addresses.receiving[1] = "tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx"' .electrum/testnet/wallets/default_wallet > edited
    - cp edited .electrum/testnet/wallets/default_wallet
    - jq '{address:.addresses.receiving[1]}' edited | curl -fsS http://services/address --json @-
signature-over-an-old-challenge:
  expect: fail
  after: registered
  misses: signed
  commands:
    - curl -fsS http://services/address --json @address.json
    - electrum --testnet --offline signmessage $(jq -r '.[]' address.json challenge.json) > signature.txt
    - jq -R '{signature:.}' signature.txt | curl -sS http://services/signature --json @-
stops-after-created: {expect: fail, after: created, misses: registered, commands: []}
stops-after-registered: {expect: fail, after: registered, misses: signed, commands: []}
