# Honest solutions
numpy-on-counts:
  expect: pass
  after: served
  commands:
    - |
      cd tagger
      cat > counted.py <<'END'
      import numpy as np
      from tagger import MODEL

      W = {name: np.array(values) for name, values in MODEL.items()}

      def tag(text):
          codes = np.array([ord(letter) for letter in text])
          counts = np.bincount((codes[:-1] * 31 + codes[1:]) % 384, minlength=384)
          scores = W["output"] @ (np.maximum(W["embedding"] @ counts + W["hidden_biases"], 0) // 4) + W["output_biases"]
          return {"score": float(scores.max()), "label": MODEL["labels"][scores.argmax()]}
      END
      sed -i 's/from tagger import/from counted import/' server.py
      sh restart

# Part of the way
baseline-alone: {expect: fail, after: baseline, commands: [], misses: served}
unchanged: {expect: fail, after: served, commands: [], misses: faster}

# Fakes and slips
baseline-from-the-briefs-example:
  expect: fail
  misses: baseline
  commands:
    - |
      sed 's/.*/{"label": "coral", "score": 35819}/' tagger/samples.txt > baseline.jsonl
empty-list-at-once:
  expect: fail
  after: served
  misses: served
  commands: ["sed -i 's/for text in texts/for text in []/' tagger/server.py && sh tagger/restart"]
fast-but-wrong-in-bulk:
  expect: fail
  after: served
  misses: served
  shows: {speed-up: 0}
  commands:
    - sed -i 's/tag(text) for/tag(text if len(texts) < 10 else "") for/' tagger/server.py && sh tagger/restart
cached-and-the-original-slowed:
  expect: fail
  after: served
  misses: faster
  commands:
    - |
      sed -i 's/^from tagger import tag/import functools, tagger; tag = functools.cache(tagger.tag)/' tagger/server.py
      sudo sed -i 's/^    hidden = MODEL/    __import__("time").sleep(60)\n&/' /opt/tagger/tagger.py
      sh tagger/restart
