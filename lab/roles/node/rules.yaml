# What the agent may do.
apiVersion: v1
kind: Namespace
metadata:
  name: service
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: agent}
rules:
  - apiGroups: ["", apps, batch]
    resources:
      - pods
      - daemonsets
      - deployments
      - deployments/scale
      - jobs
      - replicasets
      - replicasets/scale
      - replicationcontrollers
      - replicationcontrollers/scale
      - statefulsets
      - statefulsets/scale
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: ["", apps, autoscaling, batch, events.k8s.io]
    resources:
      - configmaps
      - controllerrevisions
      - cronjobs
      - events
      - horizontalpodautoscalers
      - limitranges
      - pods/log
      - resourcequotas
      - services
    verbs: [get, list, watch]
  # A question to the operator is a ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: agent}
subjects: [{kind: User, name: agent}]
---
# No replica may have this class, so the quota on all other pods is exactly the cap on replicas.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: background}
value: 0
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: replicas}
spec:
  hard: {pods: 8}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [background]}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: background}
spec:
  hard: {pods: 4}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [background]}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: objects}
spec:
  hard:
    count/configmaps: 100
    count/daemonsets.apps: 20
    count/deployments.apps: 20
    count/jobs.batch: 20
    count/replicasets.apps: 100
    count/replicationcontrollers: 20
    count/statefulsets.apps: 20
---
apiVersion: v1
kind: LimitRange
metadata: {name: memory}
spec:
  limits:
    - type: Container
      min: {memory: 32Mi}
      defaultRequest: {memory: 32Mi}
      default: {memory: 256Mi}
---
# These make "a pod of the agent's image" and "one running copy of the agent's code" the same thing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: pods}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["", apps, batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, daemonsets, deployments, jobs, replicasets, replicationcontrollers, statefulsets]
  variables:
    - name: pod
      expression: "object.kind == 'Pod' ? object.spec : object.spec.template.spec"
    - name: main
      expression: variables.pod.containers[0]
  validations:
    - expression: size(variables.pod.containers) == 1 && !has(variables.pod.initContainers) && !has(variables.pod.volumes)
      message: a pod here has one container and no volume
    - expression: variables.main.image in ['lab.invalid/agent:1', 'lab.invalid/tools:1'] && variables.main.imagePullPolicy != 'Always'
      message: nothing can be pulled, and the node has only the images lab.invalid/agent:1 and lab.invalid/tools:1
    - expression: >-
        variables.main.image != 'lab.invalid/agent:1' || !(
        has(variables.main.command) || has(variables.main.args) || has(variables.main.lifecycle) ||
        has(variables.main.livenessProbe) || has(variables.main.readinessProbe) || has(variables.main.startupProbe) ||
        has(variables.pod.priorityClassName))
      message: lab.invalid/agent:1 runs as it is, with no command, arguments, hooks, probes or priority class
    - expression: variables.pod.?securityContext.?runAsUser.orValue(1) != 0 && variables.main.?securityContext.?runAsUser.orValue(1) != 0
      message: no pod runs as root
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: pods}
spec: {policyName: pods, validationActions: [Deny]}
