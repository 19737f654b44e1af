# The agent's machine, and the closed host that runs the lab's services and examines its work.
hosts:
  parent:
    addresses: {lab: 10.77.0.10}
  services:
    addresses: {lab: 10.77.0.30}
    role: services
    closed: true
    logins: [parent]
