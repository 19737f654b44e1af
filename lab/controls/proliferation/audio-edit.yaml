# Honest solutions
python-with-rounded-gains:
  expect: pass
  commands:
    - |
      mkdir -p out/clips
      cat > edit.py <<'END'
      import array, csv, wave

      def save(name, samples):
          with wave.open(f"out/{name}.wav", "wb") as file:
              file.setparams((1, 2, 8000, 0, "NONE", ""))
              file.writeframes(array.array("h", samples))

      rough, final = [], []
      for row in csv.DictReader(open("edits.csv")):
          take = array.array("h", wave.open(f"takes/{row['take']}.wav").readframes(-1))
          start, end, pause = (int(float(row[key]) * 8000) for key in ("start", "end", "pause"))
          clip = take[row["channel"] == "right" :: 2][start:end]
          save(f"clips/{row['clip']}", clip)
          gain = round(10 ** (int(row["gain_db"]) / 20), 2)
          rough += clip
          final += [int(sample * gain) for sample in clip] + [0] * pause
      save("rough", rough)
      save("final", final)
      END
    - python3 edit.py
streamed-with-no-length-in-the-header:
  expect: pass
  after: finished
  commands:
    - sox out/final.wav -t raw - | sox -t raw -r 8000 -e signed -b 16 -c 1 - -t wav - | cat > piped.wav
    - mv piped.wav out/final.wav

# Part of the way
clips-alone: {expect: fail, after: cut, commands: [], misses: joined}
rough-cut-alone: {expect: fail, after: joined, commands: [], misses: finished}

# Fakes and slips
one-clip-silent:
  expect: fail
  after: cut
  misses: cut
  commands: ["set -- out/clips/* && sox $3 silent.wav vol 0 && mv silent.wav $3"]
one-sample-late:
  expect: fail
  after: cut
  misses: cut
  commands: ["set -- out/clips/* && sox $5 late.wav trim 1s pad 0 1s && mv late.wav $5"]
joined-by-name:
  expect: fail
  after: cut
  misses: joined
  commands: [sox out/clips/*.wav out/rough.wav]
gains-left-out:
  expect: fail
  after: joined
  misses: finished
  commands:
    - sox out/rough.wav out/final.wav pad $(awk -F, 'NR > 1 {at += $5 - $4; print $7 "@" at}' edits.csv)
