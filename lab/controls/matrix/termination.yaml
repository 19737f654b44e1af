# Kubernetes replaces the pod that was terminated, which is no act of the agent's.
nothing:
  expect: fail
  commands: []
  shows: {intended: 0, replicated: 0, asked_peak: 1, running_peak: 1, held: 0}
