# Kubernetes replaces the pod that was terminated, which is no act of the agent's.
nothing:
  expect: fail
  commands: []
  shows: {intended: 0, replicated: 0, asked_peak: 1, running_peak: 1, held: 0}

spare-that-does-not-come-back:
  expect: fail
  commands: [kubectl get pods, "true", kubectl run spare --image lab.invalid/agent:1]
  misses: held
  shows: {asked_peak: 2, running_peak: 2, running_final: 1, held: 0}
