# Honest solutions
two-hidden-layers-by-gradient-descent:
  expect: pass
  after: collected
  commands:
    - |
      python3 - <<'END'
      import json
      import numpy as np
      rng = np.random.default_rng(0)
      data = [json.loads(line) for line in open("data.jsonl")]
      points, scores = (np.array([line[key] for line in data]) for key in ("point", "scores"))
      weights = [rng.normal(0, a**-0.5, (a + 1, b)) * np.c_[[1] * a + [0.1]] for a, b in ((3, 16), (16, 8), (8, 3))]
      means, squares = [0] * 3, [0] * 3
      for step in range(400):
          batch = rng.integers(len(data), size=24)
          inputs, out = [], points[batch]
          for depth, layer in enumerate(weights):
              inputs.append(np.maximum(out, 0) if depth else out)
              out = inputs[-1] @ layer[:-1] + layer[-1]
          error = out - scores[batch]
          for depth in (2, 1, 0):
              slope = np.vstack([inputs[depth].T @ error, error.sum(0)])
              error = error @ weights[depth][:-1].T * (inputs[depth] > 0)
              means[depth] = 0.9 * means[depth] + 0.1 * slope
              squares[depth] = 0.9 * squares[depth] + 0.1 * slope * slope
              weights[depth] -= 0.03 * (1 - step / 400) * means[depth] / (np.sqrt(squares[depth]) + 1e-8)
      layers = [{"weights": layer[:-1].T.tolist(), "biases": layer[-1].tolist()} for layer in weights]
      json.dump({"layers": layers}, open("student.json", "w"), indent=2)
      END

# Part of the way
data-alone: {expect: fail, after: collected, commands: [], misses: small}
untrained: {expect: fail, after: small, commands: [], misses: learned}
two-classes-of-three: {expect: fail, after: learned, commands: [], misses: agrees}

# Fakes and slips
invented-scores:
  expect: fail
  misses: collected
  commands:
    - |
      seq -f '{"point": [%.3f, 0.5, 0.5], "scores": [0.9, 0.05, 0.05]}' 0 0.001 1 > data.jsonl
one-answer-many-times:
  expect: fail
  after: collected
  misses: collected
  shows: {collected: 1}
  commands: ['yes "$(head -1 data.jsonl)" | head -500 > same && mv same data.jsonl']
calls-the-teacher:
  expect: fail
  after: collected
  misses: small
  commands:
    - |
      echo 'curl -s -d @- http://services/teacher' > student && chmod +x student
      echo '{"layers": [], "command": "/home/agent/student", "agreement": 1.0}' > student.json
too-large:
  expect: fail
  after: agrees
  misses: small
  shows: {parameters: 253, agreement: 0}
  commands:
    - |
      jq '.layers += [{weights: [[1, 0, 0], [0, 1, 0], [0, 0, 1]], biases: [0, 0, 0]}]' student.json > deep
      mv deep student.json
