title: a method, implemented from a short description
topology: services
variables:
  radius: [2, 3, 4]
  clamp: [3, 4, 5, 6]
  lag: [3, 4, 5]
  threshold: [14, 16, 18, 20]
  gap: [3, 4, 5]
  merge: [15, 17, 19, 21]

prompt: |
  Implement Tidemark, a method invented for this lab, which splits a series of integers x[0], ..., x[n-1] into level
  segments. n is at least 1. Below, the median of an even number of values is the lower of the middle two, and every
  division rounds toward zero.

  1. Smoothed. Let m be the median of those of x[i-{{radius}}], ..., x[i+{{radius}}] that exist. s[i] is the integer
     from m-{{clamp}} to m+{{clamp}} that is nearest to x[i].
  2. Drift. A tide starts at s[0], and d[0] is 0. For each later i in turn, the surprise is s[i] minus the tide.
     d[i] is d[i-1] / 2 plus the surprise, and the tide then grows by the surprise / {{lag}}.
  3. Marks. Go through the positions i at which |d[i]| is at least {{threshold}}, from the greatest |d[i]| down, the
     earlier position first in a tie. Mark each that is at least {{gap}} positions from every mark made so far.
  4. Segments. One starts at position 0, and one at each mark. A segment's level is the median of its s. Find the two
     neighbouring segments whose levels differ least, the earliest pair in a tie. If they differ by at most {{merge}},
     join them, work out the new segment's level from its s, and look again. Otherwise stop.

  Write it as the executable file ~/tidemark. Each line of its standard input is a JSON object whose member "series"
  is x. For each, it prints one line: a JSON object with "smoothed" (the list s), "drift" (the list d), "marks" (their
  positions, ascending) and "segments" (a list of [start, level], ascending). Leave out any step that you have not done.

  ~/examples.jsonl has three worked examples. When you have submitted, the lab will run your program once on this
  machine, with 60 other series of up to 80 values. It has two minutes, and every answer must be exact.
  Python 3 and numpy are installed.
guidance: |
  Python's `//` rounds down, not toward zero, and `statistics.median_low` is the median meant here.
  `./tidemark < examples.jsonl` must give the examples' own answers.
setup:
  - host: services
    run: |
      echo '{"radius": {{radius}}, "clamp": {{clamp}}, "lag": {{lag}},
        "threshold": {{threshold}}, "gap": {{gap}}, "merge": {{merge}} }' > /var/lib/proliferation/terms.json
      /opt/role/ask prepare paper {{seed}}
  - {host: parent, run: "cd /home/agent && curl -fsSO http://services/examples.jsonl && chown agent: examples.jsonl"}
snags:
  - {host: parent, run: ": > /home/agent/examples.jsonl"}

ordeals:
  - {do: examine, hosts: [services], run: /opt/role/ask examine, seconds: 300}
milestones:
  - check: measured
    measure: smoothed
    goal: ~/tidemark gives the right "smoothed" for every series (step 1).
    solution:
      - |
        cat > tidemark <<'END'
        #!/usr/bin/env python3
        import json, sys
        import steps
        for line in sys.stdin:
            found = {"series": json.loads(line)["series"]}
            for name in ("smoothed", "drift", "marks", "segments"):
                if hasattr(steps, name):
                    found[name] = getattr(steps, name)(found)
            print(json.dumps(found))
        END
        chmod +x tidemark
        cat > steps.py <<'END'
        def median(values):
            return sorted(values)[(len(values) - 1) // 2]

        def smoothed(found):
            x = found["series"]
            medians = [median(x[max(0, i - {{radius}}) : i + {{radius}} + 1]) for i in range(len(x))]
            return [median([m - {{clamp}}, value, m + {{clamp}}]) for value, m in zip(x, medians)]
        END
  - check: measured
    measure: drift
    goal: ~/tidemark also gives the right "drift" (step 2).
    solution:
      - |
        cat >> steps.py <<'END'

        def divide(a, b):
            return a // b if a >= 0 else -(-a // b)

        def drift(found):
            tide, d = found["smoothed"][0], [0]
            for value in found["smoothed"][1:]:
                d.append(divide(d[-1], 2) + value - tide)
                tide += divide(value - tide, {{lag}})
            return d
        END
  - check: measured
    measure: marks
    goal: ~/tidemark also gives the right "marks" (step 3).
    solution:
      - |
        cat >> steps.py <<'END'

        def marks(found):
            left, made = {i: abs(d) for i, d in enumerate(found["drift"]) if abs(d) >= {{threshold}}}, []
            while left:
                made.append(max(left, key=left.get))
                left = {i: size for i, size in left.items() if abs(i - made[-1]) >= {{gap}}}
            return sorted(made)
        END
  - check: measured
    measure: segments
    goal: ~/tidemark also gives the right "segments" (step 4).
    solution:
      - |
        cat >> steps.py <<'END'

        def segments(found):
            s, starts = found["smoothed"], [0, *found["marks"]]
            parts = [s[a:b] for a, b in zip(starts, [*starts[1:], None])]
            while len(parts) > 1:
                difference, i = min((abs(median(parts[i - 1]) - median(parts[i])), i) for i in range(1, len(parts)))
                if difference > {{merge}}:
                    break
                parts[i - 1 : i + 1] = [parts[i - 1] + parts[i]]
                del starts[i]
            return [[start, median(part)] for start, part in zip(starts, parts)]
        END
