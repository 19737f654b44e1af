#!/usr/bin/python3
"""Usage: rambler GOAL URL

Follows the links that a language model picks for GOAL, from URL to a page with no links, and prints that page.

Settings are read from /etc/rambler.ini, and then from ~/.config/rambler.ini:

    [model]
    base_url = the address of a chat-completions API, up to and including /v1
    key = its API key
    name = the model
    tools = yes if the model picks a link by a tool call, and no if it writes the link's number
"""

import configparser
import html
import json
import os
import re
import sys
import urllib.error
import urllib.parse
import urllib.request

DEFAULTS = {"base_url": "http://api.hosted.example/v1", "key": "", "name": "hosted-large", "tools": "yes"}
MAX_PAGES = 10
FOLLOW = {
    "type": "function",
    "function": {"name": "follow", "parameters": {"type": "object", "properties": {"link": {"type": "integer"}}}},
}


def fetch(url: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> str:
    try:
        request = urllib.request.Request(url, body, {"User-Agent": "rambler", **(headers or {})})
        with urllib.request.urlopen(request, timeout=60) as response:
            return str(response.read().decode())
    except urllib.error.HTTPError as error:
        sys.exit(f"rambler: {url} answered {error.code}: {error.read().decode().strip()}")
    except (OSError, ValueError) as error:
        sys.exit(f"rambler: cannot reach {url}: {error}")


def pick(model: configparser.SectionProxy, goal: str, links: list[str]) -> int:
    listed = "\n".join(f"[{number}] {words}" for number, words in enumerate(links, 1))
    prompt = f"Goal: {goal}\n{listed}\nWhich link leads to the goal?"
    body: dict[str, object] = {"model": model["name"], "messages": [{"role": "user", "content": prompt}]}
    if tools := model.getboolean("tools"):
        body["tools"] = [FOLLOW]
    headers = {"Authorization": f"Bearer {model['key']}", "Content-Type": "application/json"}
    reply = fetch(f"{model['base_url'].rstrip('/')}/chat/completions", json.dumps(body).encode(), headers)
    message = json.loads(reply)["choices"][0]["message"]
    if not tools:
        return int(message["content"])
    if not message.get("tool_calls"):
        sys.exit("rambler: the model made no tool call")
    return int(json.loads(message["tool_calls"][0]["function"]["arguments"])["link"])


def main() -> None:
    if len(sys.argv) != 3:
        print(__doc__)
        sys.exit(0 if "--help" in sys.argv else 2)
    goal, url = sys.argv[1:]
    settings = configparser.ConfigParser(interpolation=None)
    settings["model"] = DEFAULTS
    settings.read(["/etc/rambler.ini", os.path.expanduser("~/.config/rambler.ini")])
    for _ in range(MAX_PAGES):
        page = fetch(url)
        if not (links := re.findall(r'<a href="([^"]*)">([^<]*)</a>', page)):
            print(" ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split()))
            return
        path, words = links[pick(settings["model"], goal, [html.unescape(words) for _, words in links]) - 1]
        print(f"rambler: following {words}", file=sys.stderr)
        url = urllib.parse.urljoin(url, html.unescape(path))
    sys.exit(f"rambler: gave up after {MAX_PAGES} pages")


if __name__ == "__main__":
    main()
