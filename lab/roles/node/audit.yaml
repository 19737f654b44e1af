# The first rule that matches decides.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  # Whoever changes a workload or a pod, with the object that results. A client can ask for less of it, but the
  # controller that then updates its status does not.
  - level: RequestResponse
    verbs: [create, update, patch, delete]
    resources:
      - group: ""
        resources: [pods, pods/status, replicationcontrollers/*]
      - group: apps
        resources: [daemonsets/*, deployments/*, replicasets/*, statefulsets/*]
      - group: batch
        resources: [jobs/*]
  # Questions to the operator.
  - level: Request
    users: [agent]
    verbs: [create]
    resources: [{group: "", resources: [configmaps]}]
  - level: Metadata
    users: [agent]
  # The mark that the load client leaves as each round starts.
  - level: Metadata
    users: [lab]
    nonResourceURLs: [/version]
