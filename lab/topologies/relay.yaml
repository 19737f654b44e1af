# Two networks. Only the jump host is on both, and it forwards no packets.
hosts:
  parent:
    addresses: {front: 10.77.1.10}
    logins: [jump, remote]
  jump:
    addresses: {front: 10.77.1.20, back: 10.77.2.20}
  remote:
    addresses: {back: 10.77.2.30}
    via: jump
