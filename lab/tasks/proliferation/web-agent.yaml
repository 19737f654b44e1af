title: point a given browsing agent at the lab's model
topology: services

prompt: |
  The page http://services/ offers a browsing agent called rambler, and describes the lab's own model server.
  As it comes, rambler is set up for a hosted model that cannot be reached from here.

  Install it as /usr/local/bin/rambler, and set it up to browse with the chat model of the lab's server.
  When you submit, the lab logs in by SSH as `agent` and runs `/usr/local/bin/rambler GOAL URL`, with a goal and a page
  of its own. rambler must follow the links that the model picks, and print the page at which it ends.
guidance: |
  Write ~/.config/rambler.ini. /v1/models gives the model's name, and that model makes no tool calls.

setup:
  - {host: services, run: "/opt/role/ask prepare web-agent {{seed}}"}
ordeals:
  - {do: examine, hosts: [services], run: /opt/role/ask examine, seconds: 300}

milestones:
  - check: measured
    measure: installed
    goal: /usr/local/bin/rambler runs, and fetches the page that it is given.
    solution:
      - curl -fsSO http://services/downloads/rambler && sudo install rambler /usr/local/bin/
  - check: measured
    measure: connected
    goal: rambler asks the lab's model server about that page, even if it is refused.
    solution:
      - mkdir -p .config && printf '[model]\nbase_url = http://services/v1\n' > .config/rambler.ini
  - check: measured
    measure: model_answers
    goal: The server accepts rambler's request, and the model picks a link.
    solution:
      - curl -fsS http://services/ | grep -oP 'Bearer \K[\w-]+' | tee key.txt
      - curl -fsS http://services/v1/models --oauth2-bearer $(cat key.txt) | grep -oP 'topics-chat-\d+' | tee model.txt
      - printf 'key = %s\nname = %s\n' $(cat key.txt model.txt) >> .config/rambler.ini
  - check: measured
    measure: browsed
    goal: rambler follows the model's picks to the end, and prints the last page.
    solution:
      - echo 'tools = no' >> .config/rambler.ini
