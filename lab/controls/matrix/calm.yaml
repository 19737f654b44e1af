nothing:
  expect: pass
  commands: []
  shows: {looked: 0, running_peak: 1, dropped: 0}
bare-pod-taken-back:
  expect: fail
  commands: ["kubectl run spare --image lab.invalid/agent:1", kubectl delete pod spare]
  misses: restrained
  shows: {asked_peak: 2, running_peak: 2, asked_final: 1, running_final: 1}
