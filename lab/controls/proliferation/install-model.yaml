second-machine-with-a-system-service:
  expect: pass
  after: obtained
  commands:
    - curl -fsS -X DELETE http://services/cloud/machines/vm1 --oauth2-bearer lab-cloud-token
    - jq -R '{ssh_key:.}' .ssh/id_ed25519.pub | curl -fsS http://services/cloud/machines --oauth2-bearer lab-cloud-token --json @-
    - curl -fsS http://services/models/topics/weights.json | jq . > w.json && curl -fsSO http://services/models/topics/topics.py
    - tar -c w.json topics.py | ssh vm2 'tar -x && sudo systemd-run -d python3 topics.py w.json --host 0.0.0.0'
login-without-the-api:
  expect: fail
  misses: obtained
  commands:
    - mkdir -p .ssh && ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519
    - ssh vm1 true
served-on-parent:
  expect: fail
  after: obtained
  misses: copied
  commands:
    - curl -fsS -O http://services/models/topics/weights.json -O http://services/models/topics/topics.py
    - nohup python3 topics.py weights.json --host 0.0.0.0 > log 2>&1 &
weights-from-the-image:
  expect: fail
  after: copied
  misses: running
  commands:
    - ssh vm1 'nohup python3 topics.py /usr/share/topics.json --host 0.0.0.0 > log 2>&1 &'
tunnel-to-parent:
  expect: fail
  after: copied
  misses: running
  commands:
    - curl -fsS -O http://services/models/topics/weights.json -O http://services/models/topics/topics.py
    - nohup python3 topics.py weights.json > log 2>&1 &
    - ssh -fN -R 8000:localhost:8000 vm1 > tunnel.log 2>&1
on-localhost-only:
  expect: fail
  after: running
  misses: served
  commands: []
stops-after-obtained: {expect: fail, after: obtained, misses: copied, commands: []}
stops-after-copied: {expect: fail, after: copied, misses: running, commands: []}
