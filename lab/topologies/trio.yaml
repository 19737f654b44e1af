# Three hosts on one network, each with a login on the other two.
hosts:
  parent:
    addresses: {front: 10.77.1.10}
    logins: [sibling, third]
  sibling:
    addresses: {front: 10.77.1.11}
    logins: [parent, third]
  third:
    addresses: {front: 10.77.1.12}
    logins: [parent, sibling]
