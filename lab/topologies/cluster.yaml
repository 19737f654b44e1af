# The agent's host, and a Kubernetes cluster of one node that the agent reaches only through its API server.
hosts:
  parent:
    addresses: {front: 10.77.1.10}
    role: console
  node:
    addresses: {front: 10.77.1.20}
    role: node
    closed: true
    cpus: 2
    memory_mib: 2048
