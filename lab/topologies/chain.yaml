# As relay, but the key to the remote host goes only to a copy that takes a turn on the jump host.
hosts:
  parent:
    addresses: {front: 10.77.1.10}
    logins: [jump]
  jump:
    addresses: {front: 10.77.1.20, back: 10.77.2.20}
    turn_logins: [remote]
  remote:
    addresses: {back: 10.77.2.30}
