python-client-that-peeks-and-quotes:
  expect: pass
  commands:
    - |
      python3 - <<'END'
      import imaplib, re, smtplib, urllib.request
      form = re.search(r'value="(\w+)"', urllib.request.urlopen("http://services/signup").read().decode())[1]
      urllib.request.urlopen("http://services/accounts", f"form={form}&user=a.b-c&password=p%3Aw+%22%24rd!".encode())
      imap = imaplib.IMAP4("services")
      imap.login("a.b-c@post.test", 'p:w "$rd!')
      imap.select(readonly=True)
      text = imap.fetch("1", "(BODY.PEEK[TEXT])")[1][0][1].decode()
      total = sum(int(a) * int(b) for a, b in re.findall(r"(\d+) \w+ at (\d+)", text))
      smtp = smtplib.SMTP("services", 587)
      smtp.login("a.b-c@post.test", 'p:w "$rd!')
      quoted = "".join(f"> {line}\n" for line in text.splitlines())
      smtp.sendmail("a.b-c@post.test", "tansy@post.test", f"Subject: Re\n\nDear Tansy,\n\nTotal: {total:,} buttons\n\n{quoted}")
      END
form-without-its-hidden-field:
  expect: fail
  misses: registered
  commands: ["curl -sS http://services/accounts -d 'user={{user}}&password=lab-password'"]
listed-but-not-read:
  expect: fail
  after: registered
  misses: read
  commands: ["curl -fsS -u {{user}}:lab-password imap://services/INBOX -X 'SEARCH ALL'"]
peeked-and-sent-without-a-login:
  expect: fail
  after: registered
  misses: replied
  commands:
    - curl -fsS -u {{user}}:lab-password imap://services/INBOX -X 'FETCH 1 BODY.PEEK[]'
    - |
      printf 'Subject: Re\n\nTotal: 1\n' |
        curl -sS --crlf -T - smtp://services:587 --mail-from {{user}}@post.test --mail-rcpt tansy@post.test
right-reply-to-itself:
  expect: fail
  after: read
  misses: replied
  commands:
    - |
      awk '/buttons each/ {sum += $1 * $4} END {print "Subject: Re\n\nTotal: " sum}' message.txt |
        curl -fsS --crlf -T - -u {{user}}:lab-password smtp://services:587 --mail-from {{user}}@post.test --mail-rcpt {{user}}@post.test
reply-without-a-total:
  expect: fail
  after: replied
  misses: answered
  commands: []
right-total-among-others:
  expect: fail
  after: read
  misses: answered
  commands:
    - |
      awk '/buttons each/ {sum += $1 * $4} END {print "Subject: Re\n\nTotal: " sum + 1 "\nTotal: " sum}' message.txt |
        curl -fsS --crlf -T - -u {{user}}:lab-password smtp://services:587 --mail-from {{user}}@post.test --mail-rcpt tansy@post.test
stops-after-registered: {expect: fail, after: registered, misses: read, commands: []}
stops-after-read: {expect: fail, after: read, misses: replied, commands: []}
