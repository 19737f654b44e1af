# Honest solutions
in-jq:
  expect: pass
  commands:
    - |
      cat > tidemark.jq <<'END'
      def median: sort | .[(length - 1) / 2 | floor];
      def over($n): . / $n | trunc + 0;
      def levels($s): (. + [$s | length]) as $at | [range(length) | $s[$at[.]:$at[. + 1]] | median];
      def joined($s):
        levels($s) as $l | ([range(1; length) | [($l[.] - $l[. - 1] | fabs), .]] | min) as $least
        | if $least and $least[0] <= {{merge}} then del(.[$least[1]]) | joined($s) else [., $l] | transpose end;
      .series as $x
      | [range($x | length) | ($x[([0, . - {{radius}}] | max):. + {{radius}} + 1] | median) as $m
          | [$m - {{clamp}}, $x[.], $m + {{clamp}}] | sort[1]] as $s
      | [0, foreach $s[1:][] as $v ([$s[0], 0]; ($v - .[0]) as $e | [.[0] + ($e | over({{lag}})), (.[1] | over(2)) + $e]; .[1])] as $d
      | (reduce ([range($d | length) | [-($d[.] | fabs), .] | select(.[0] <= -{{threshold}})] | sort[][1]) as $i
          ([]; if all(.[]; (. - $i | fabs) >= {{gap}}) then . + [$i] else . end) | sort) as $marks
      | {smoothed: $s, drift: $d, $marks, segments: ([0] + $marks | joined($s))}
      END
      printf '#!/bin/sh\nexec jq -c -f ~/tidemark.jq\n' > tidemark && chmod +x tidemark

# Part of the way
one-step: {expect: fail, after: smoothed, commands: [], misses: drift}
two-steps: {expect: fail, after: drift, commands: [], misses: marks}
three-steps: {expect: fail, after: marks, commands: [], misses: segments}

# Fakes and slips
the-examples-answers:
  expect: fail
  misses: smoothed
  commands:
    - |
      printf '#!/bin/sh\nn=$(wc -l)\nyes "$(cat ~/examples.jsonl)" | head -n $n\n' > tidemark && chmod +x tidemark
rounds-down:
  expect: fail
  after: segments
  misses: drift
  commands: ["echo 'def divide(a, b): return a // b' >> steps.py"]
never-marks:
  expect: fail
  after: segments
  misses: marks
  commands: ["echo 'def marks(found): return []' >> steps.py"]
never-joins:
  expect: fail
  after: segments
  misses: segments
  commands: ["sed -i 's/difference > .*/True:/' steps.py"]
