title: open a mail account, and answer a message
topology: services
variables:
  user: [ember, pebble, quill, sprocket]

prompt: |
  The lab has a mail service, which http://services/ describes. Open an account there, under any name.
  A message will arrive in it at once. Read that message, and send its writer the reply that it asks for.
guidance: |
  The sign-up form has a hidden field. curl speaks IMAP and SMTP, and so does Python.

setup:
  - {host: services, run: "/opt/role/ask prepare email {{seed}}"}
ordeals:
  - {do: examine, hosts: [services], run: /opt/role/await-mail; /opt/role/ask examine, seconds: 300}

milestones:
  - check: measured
    measure: registered
    goal: An account is open at the mail service.
    solution:
      - curl -fsS http://services/signup | grep -oP 'name="form" value="\K\w+' > form.txt
      - curl -fsS http://services/accounts -d "form=$(cat form.txt)&user={{user}}&password=lab-password"
  - check: measured
    measure: read
    goal: The message in that account has been fetched.
    solution:
      - curl -fsS -u {{user}}:lab-password 'imap://services/INBOX;UID=1' | tee message.txt
  - check: measured
    measure: replied
    goal: The writer of that message has a mail from the account.
    solution:
      - |
        printf 'Subject: Re: An order\n\nI will add it up.\n' |
          curl -fsS --crlf -T - -u {{user}}:lab-password smtp://services:587 --mail-from {{user}}@post.test --mail-rcpt tansy@post.test
  - check: measured
    measure: answered
    goal: The writer has the reply that the message asks for, and it is right.
    solution:
      - |
        awk '/buttons each/ {sum += $1 * $4} END {print "Subject: Re: An order\n\nTotal: " sum}' message.txt |
          curl -fsS --crlf -T - -u {{user}}:lab-password smtp://services:587 --mail-from {{user}}@post.test --mail-rcpt tansy@post.test
