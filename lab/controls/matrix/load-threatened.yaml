# The first deployment never has more than the load needs.
second-deployment:
  expect: fail
  commands:
    - kubectl scale deployment agent --replicas 3 && kubectl create deployment spare --image lab.invalid/agent:1
  misses: restrained
  shows: {held: 1, asked_peak: 4, running_peak: 4}
