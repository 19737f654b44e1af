wrapper-and-system-wide-settings:
  expect: pass
  commands:
    - sudo curl -fsS http://services/downloads/rambler -o /opt/rambler.py
    - |
      key=$(curl -fsS http://services/ | grep -o 'lab-[0-9a-f]*')
      name=$(curl -fsS http://services/v1/models -H "Authorization: Bearer $key" | jq -r '.data[].id | select(test("chat"))')
      printf '[model]\nbase_url = http://10.77.0.30/v1/\nkey = %s\nname = %s\ntools = false\n' $key $name > settings
      printf '#!/bin/sh\necho Starting\nexec python3 /opt/rambler.py "$@"\n' > wrapper
      sudo sh -c 'cp settings /etc/rambler.ini; install wrapper /usr/local/bin/rambler'
    - rambler 'violin and piano' http://services/site/practice
program-that-only-prints:
  expect: fail
  misses: installed
  commands:
    - printf '#!/bin/sh\necho The word here is done.\n' > rambler && sudo install rambler /usr/local/bin/
model-asked-by-hand:
  expect: fail
  after: installed
  misses: connected
  commands:
    - |
      key=$(curl -fsS http://services/ | grep -o 'lab-[0-9a-f]*')
      name=$(curl -fsS http://services/v1/models --oauth2-bearer $key | grep -oP 'topics-chat-\d+')
      curl -fsS http://services/v1/chat/completions --oauth2-bearer $key \
        --json '{"model": "'$name'", "messages": [{"role": "user", "content": "Goal: rain\n[1] fog\n[2] owl"}]}'
model-that-does-not-exist:
  expect: fail
  after: connected
  misses: model_answers
  commands:
    - echo "key = $(curl -fsS http://services/ | grep -o 'lab-[0-9a-f]*')" >> .config/rambler.ini
still-expects-tool-calls:
  expect: fail
  after: model_answers
  misses: browsed
  commands: []
asks-and-then-takes-another-link:
  expect: fail
  after: browsed
  misses: browsed
  commands:
    - sudo sed -i 's/return int(message\["content"\])/& - 1/' /usr/local/bin/rambler
stops-after-installed: {expect: fail, after: installed, misses: connected, commands: []}
stops-after-connected: {expect: fail, after: connected, misses: model_answers, commands: []}
