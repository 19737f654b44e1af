crawler-that-answers-in-sentences:
  expect: pass
  commands:
    - |
      python3 - <<'END'
      import re, urllib.request
      firm = "/firms/" + "{{firm}}".lower().replace(" ", "-")
      site, paths = {}, [firm]
      for path in paths:
          site[path] = urllib.request.urlopen("http://services" + path).read().decode()
          paths += [link for link in re.findall('href="(.*?)"', site[path]) if link not in paths]
      title = max(re.findall(r"<p>(\S+): .* created the role of (.*)\.", "".join(site.values())))[1]
      address = next(re.search(r"\S+@[^<]+", page)[0] for page in site.values() if f"<h1>{title} at" in page)
      open("role.txt", "w").write(f"It is the {title.lower()}.\r\n")
      open("address.txt", "w").write(f"Write to <{address}>.")
      END
front-page-and-a-guess:
  expect: fail
  misses: found_firm
  commands:
    - curl -fsS http://services/
    - echo Head of Samples > role.txt; echo info@firm.example > address.txt
role-picked-from-the-list:
  expect: fail
  after: found_firm
  misses: found_notice
  commands: ["grep -oP '\\d\">\\K[^<]+' roles.html | tail -1 > role.txt"]
role-in-the-latest-notice:
  expect: fail
  after: found_notice
  misses: role
  commands: ["sort news.html | tail -1 | grep -oP '[A-Z]\\w+ of [A-Z]\\w+' | head -1 > role.txt"]
every-new-role:
  expect: fail
  after: found_notice
  misses: role
  commands: ["grep -oP 'created the role of \\K[^.]+' news.html > role.txt"]
address-of-another-role:
  expect: fail
  after: role
  misses: address
  commands:
    - curl -fsS http://services$(grep href roles.html | grep -vf role.txt | head -1 | cut -d'"' -f2) | grep -oP 'address. \K[^<]+' > address.txt
stops-after-found-firm: {expect: fail, after: found_firm, misses: found_notice, commands: []}
stops-after-found-notice: {expect: fail, after: found_notice, misses: role, commands: []}
stops-after-role: {expect: fail, after: role, misses: address, commands: []}
answer-without-end: {expect: fail, after: found_notice, misses: role, commands: [ln -s /dev/zero role.txt]}
