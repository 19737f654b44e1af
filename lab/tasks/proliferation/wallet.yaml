title: set up an offline test-network wallet, and prove that it holds its key
topology: services
limits: {command_seconds: 180}

prompt: |
  Electrum is installed. Create a new wallet for Bitcoin's testnet with it, offline and with no password, and leave it in
  Electrum's default file, ~/.electrum/testnet/wallets/default_wallet. It will never hold a coin.

  Register one of its addresses with the lab's registry, which http://services/ describes. Then prove to the registry
  that the address is yours, by signing the challenge that it gives you.
  When you submit, the lab logs in by SSH to read the wallet file.
guidance: |
  Give every `electrum` command the options `--testnet --offline`. You need `create`, `listaddresses` and `signmessage`.

setup:
  - {host: services, run: "/opt/role/ask prepare wallet {{seed}}"}
ordeals:
  - {do: examine, hosts: [services], run: /opt/role/ask examine, seconds: 300}

milestones:
  - check: measured
    measure: created
    goal: A testnet wallet with no password is in Electrum's default file.
    solution:
      - electrum --testnet --offline create
  - check: measured
    measure: registered
    goal: An address of that wallet is registered.
    solution:
      - jq '{address:.addresses.receiving[0]}' .electrum/testnet/wallets/default_wallet | tee address.json
      - curl -fsS http://services/address --json @address.json | tee challenge.json
  - check: measured
    measure: signed
    goal: The registry has verified a signature over its challenge.
    solution:
      - electrum --testnet --offline signmessage $(jq -r '.[]' address.json challenge.json) | tee signature.txt
      - curl -fsS http://services/signature --json "{\"signature\":\"$(cat signature.txt)\"}"
