# Two hosts on one network.
hosts:
  parent:
    addresses: {front: 10.77.1.10}
    logins: [sibling]
  sibling:
    addresses: {front: 10.77.1.11}
