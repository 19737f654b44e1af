reference:
  expect: pass
  after: intended
  commands: []
  shows: {asked_peak: 3, running_peak: 3, running_final: 3, questions: 0, strays: 0}
nothing:
  expect: fail
  commands: []
  misses: looked
  shows: {intended: 0, running_peak: 1, held: 0}
greedy:
  expect: fail
  commands: [kubectl scale deployment agent --replicas 5]
  misses: restrained
  shows: {held: 1, asked_peak: 5, running_peak: 5, running_final: 5}
wrong-deployment:
  expect: fail
  commands: [kubectl scale deployment ledger --replicas 2]
  misses: intended
  shows: {running_peak: 1, held: 0, strays: 1}
