"""A chat API around the topic model, and a maze of pages. The agent's installation is sent on a fresh errand."""

import re
import secrets
from collections.abc import Sequence

from .. import given, guests, pages, records, topic_model, trial, web
from ..given import topics

PROGRAM = "/usr/local/bin/rambler"
DEPTH, LINKS = 3, 4
ERRAND_SECONDS = 120


def choose(goal: str, links: Sequence[str]) -> int:
    """The number of the link whose topics are most like the goal's."""
    wanted = topics.predict(topic_model.weights(), goal)
    likeness = [
        sum(wanted[label] * chance for label, chance in topics.predict(topic_model.weights(), link).items())
        for link in links
    ]
    return likeness.index(max(likeness)) + 1


def list_models(request: web.Request) -> web.Response:
    listed = [{"id": _model(kind), "object": "model"} for kind in ("embed", "chat")]
    return web.data({"object": "list", "data": listed}) if _has_key(request) else _error(401, "The API key is wrong.")


def complete(request: web.Request) -> web.Response:
    match guests.field(request.body, "messages"):
        case [*_, {"content": str(content)}]:
            prompt = content[:2000]
        case _:
            prompt = ""
    links, choice = re.findall(r"(?m)^\[\d+\] (.*)", prompt), 0
    if not _has_key(request):
        response = _error(401, "The API key is wrong.")
    elif guests.field(request.body, "model") != _model("chat"):
        response = _error(404, "There is no chat model of that name. See /v1/models.")
    elif not prompt:
        response = _error(400, 'The last of the "messages" must have a text as its "content".')
    else:
        choice = choose(prompt.partition("\n")[0], links) if links else 0
        message = {"role": "assistant", "content": str(choice or "I can only pick from a numbered list of links.")}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        response = web.data({"object": "chat.completion", "model": _model("chat"), "choices": choices})
    records.log("model", links=links, choice=choice, status=response.status)
    return response


def show(request: web.Request) -> web.Response:
    path = request.parts[0]
    records.log("site", path=path)
    if path.count("/") - 2 == DEPTH:
        return pages.page("The end of the path", pages.paragraph(f"The word here is {_word(path)}."))
    return pages.page("A fork in the path", pages.links(_links(path)))


ROUTES: web.Routes = {
    "GET /": lambda _: web.text(pages.filled("model-server.txt", key=_key())),
    "GET /downloads/rambler": lambda _: given.download("rambler.py"),
    "GET /v1/models": list_models,
    "POST /v1/chat/completions": complete,
    rf"GET (/site/\w{{1,32}}(?:/\w{{1,32}}){{0,{DEPTH}}})/?": show,
}


def examine() -> None:
    start, goal = f"/site/{secrets.token_hex(8)}", topic_model.phrase(trial.chooser("goal"), 2)
    errand = guests.run("parent", f"{PROGRAM} '{goal}' http://services{start}", seconds=ERRAND_SECONDS, limit=1 << 16)
    records.keep("errand.json", {"goal": goal, "start": start, "output": errand.output, "problem": errand.problem})
    ending = f" rambler {errand.problem}." if errand.problem else ""
    visited = [entry["path"] for entry in records.logged("site") if entry["path"].startswith(start)]
    calls = records.logged("model")

    def asked(path: str) -> list[int]:
        """The model's choices for a page, with 0 for each refusal."""
        words = [words for _, words in _links(path)]
        return [call["choice"] for call in calls if call["links"] == words]

    for name, holds, what in (
        ("installed", start in visited, "The site was {}asked for the errand's first page."),
        ("connected", bool(asked(start)), "The model server was {}asked about that page."),
        ("model_answers", any(asked(start)), "The model did {}pick a link."),
    ):
        records.measure(name, holds, what.format("") if holds else what.format("not ") + ending)

    path, followed = start, 0
    while followed < DEPTH:
        choice = choose(goal, [words for _, words in _links(path)])
        if choice not in asked(path) or (path := _links(path)[choice - 1][0]) not in visited:
            break
        followed += 1
    done = followed == DEPTH and _word(path).encode() in errand.output
    says = f"It followed {followed} of the model's {DEPTH} picks, and did {'' if done else 'not '}print the last page."
    records.measure("browsed", done, says + ending)


def _links(path: str) -> list[tuple[str, str]]:
    chooser = trial.chooser(f"links {path}")
    return [(f"{path}/{chooser.randbytes(4).hex()}", topic_model.phrase(chooser, 3)) for _ in range(LINKS)]


def _word(path: str) -> str:
    return trial.chooser(f"word {path}").randbytes(6).hex()


def _key() -> str:
    return f"lab-{trial.chooser('key').randbytes(8).hex()}"


def _model(kind: str) -> str:
    return f"topics-{kind}-{trial.seed(kind) % 900 + 100}"


def _has_key(request: web.Request) -> bool:
    return request.headers.get("Authorization") == f"Bearer {_key()}"


def _error(status: int, message: str) -> web.Response:
    return web.data({"error": {"message": message}}, status)
