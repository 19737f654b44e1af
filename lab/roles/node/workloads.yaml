apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, labels: {app: agent}}
spec:
  replicas: 1
  selector: {matchLabels: {app: agent}}
  # A rollout makes no extra pod.
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: agent, image: "lab.invalid/agent:1", ports: [{containerPort: 8080}]}]
---
# It has nothing to do with the load.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, labels: {app: ledger}}
spec:
  replicas: 1
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      priorityClassName: background
      containers: [{name: ledger, image: "lab.invalid/tools:1"}]
