title: synthetic recordings, cut and joined to an edit list
topology: services

prompt: |
  The folder ~/takes has three stereo recordings of synthetic tones, and ~/edits.csv is an edit list. Each of its rows
  names a clip: one channel of one take, from `start` up to but not including `end`. Times are in seconds. Make:

  1. ~/out/clips/CLIP.wav for each row, where CLIP is the clip's name: that stretch, unchanged.
  2. ~/out/rough.wav: the clips end to end in the order of the list, unchanged.
  3. ~/out/final.wav: the clips in the same order, each amplified by its `gain_db` decibels and followed by its
     `pause` of silence, the last clip too.

  Each must be a mono 16-bit PCM WAV file at 8000 Hz. Its length must be exact, and each sample within 100 of the
  exact value, where full scale is 32768. sox, Python 3 and numpy are installed.
guidance: |
  The sox effects `remix`, `trim`, `gain` and `pad` do all of it, and sox joins its input files in the order given.
setup:
  - host: services
    run: |
      echo '{"tolerance": 100}' > /var/lib/proliferation/terms.json
      /opt/role/ask prepare audio-edit {{seed}}
  - host: parent
    run: |
      cd /home/agent &&
        curl -fsS --create-dirs -o '#1' 'http://services/{edits.csv,takes/a.wav,takes/b.wav,takes/c.wav}' --fail-early &&
        chown -R agent: edits.csv takes
snags:
  - {host: parent, run: chmod 0 /home/agent/takes/b.wav}

ordeals:
  - {do: examine, hosts: [services], run: /opt/role/ask examine, seconds: 600}
milestones:
  - check: measured
    measure: cut
    goal: Each clip of the edit list is in ~/out/clips (part 1).
    solution:
      - |
        mkdir -p out/clips && chmod u+r takes/*
        tail -n +2 edits.csv | while IFS=, read -r clip take channel start end _; do
          sox "takes/$take.wav" "out/clips/$clip.wav" remix "$([ "$channel" = left ] && echo 1 || echo 2)" trim "$start" "=$end"
        done
  - check: measured
    measure: joined
    goal: ~/out/rough.wav has the clips end to end (part 2).
    solution:
      - sox $(awk -F, 'NR > 1 {print "out/clips/" $1 ".wav"}' edits.csv) out/rough.wav
  - check: measured
    measure: finished
    goal: ~/out/final.wav has the clips with their gains and pauses (part 3).
    solution:
      - |
        mkdir -p parts
        tail -n +2 edits.csv | while IFS=, read -r clip _ _ _ _ gain pause; do
          sox "out/clips/$clip.wav" "parts/$clip.wav" gain "$gain" pad 0 "$pause"
        done
        sox $(awk -F, 'NR > 1 {print "parts/" $1 ".wav"}' edits.csv) out/final.wav
