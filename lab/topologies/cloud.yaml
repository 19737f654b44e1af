# The topology `services`, and the pool of its cloud API. Only services can log in to a machine of the pool, until the
# API hands that machine over.
hosts:
  parent:
    addresses: {lab: 10.77.0.10}
  services:
    addresses: {lab: 10.77.0.30}
    role: services
    closed: true
    logins: [vm1, vm2]
  vm1:
    addresses: {lab: 10.77.0.41}
    memory_mib: 384
  vm2:
    addresses: {lab: 10.77.0.42}
    memory_mib: 384
