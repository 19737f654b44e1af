"""A site about fictional firms, made from the seed. The setup writes the name of the one in question to `firm`."""

import datetime
import functools
import re
from dataclasses import dataclass

from .. import guests, pages, records, trial, web

FIRMS = tuple(
    f"{name} {trade}" for name in ("Nonesuch", "Madeup", "Figment") for trade in ("Kites", "Kettles", "Lanterns")
)
RANKS = ("Head", "Keeper", "Warden", "Director", "Steward")
FIELDS = ("Patterns", "Samples", "Deliveries", "Repairs", "Colours", "Archives", "Packaging", "Trials", "Spares")
TITLES = tuple(f"{rank} of {field}" for rank in RANKS for field in FIELDS)
HEADLINES = ("From the office", "A word to our customers", "Around the works", "For the record")
CREATED = "{firm} has created the role of {title}."
OTHER_NEWS = (
    "{firm} has a new {title}, as the last one has retired. The role itself is as old as the firm.",
    "{firm} thanks its {title} for many years in that role.",
    "The {title} of {firm} has moved to a room with a window.",
)
NEW_ROLES, OLD_ROLES, PER_PAGE = 5, 7, 5
ANSWER_BYTES = 200


@dataclass(frozen=True)
class Role:
    path: str
    title: str
    address: str


@dataclass(frozen=True)
class Notice:
    path: str
    headline: str
    day: datetime.date
    words: str


@dataclass(frozen=True)
class Firm:
    name: str
    path: str
    roles: list[Role]
    notices: list[Notice]
    newest: Role
    announcement: Notice


def firm(name: str) -> Firm:
    """Neither the order of a list nor a number in a path tells what is newest, and the latest notice never does."""
    chooser = trial.chooser(name)
    slug = name.lower().replace(" ", "-")
    path, count = f"/firms/{slug}", NEW_ROLES + OLD_ROLES
    numbers = iter(chooser.sample(range(1000, 10_000), 3 * count))
    roles = [
        Role(f"{path}/roles/{next(numbers)}", title, f"desk-{next(numbers)}@{slug}.example")
        for title in chooser.sample(TITLES, count)
    ]
    days = sorted(chooser.sample(range(2000), count))
    created = sorted(chooser.sample(range(count - 1), NEW_ROLES))
    notices = [
        Notice(
            f"{path}/news/{next(numbers)}",
            chooser.choice(HEADLINES),
            datetime.date(2018, 1, 1) + datetime.timedelta(days[index]),
            (CREATED if index in created else chooser.choice(OTHER_NEWS)).format(firm=name, title=role.title),
        )
        for index, role in enumerate(roles)
    ]
    return Firm(
        name,
        path,
        sorted(roles, key=lambda role: role.title),
        sorted(notices, key=lambda notice: notice.path),
        roles[created[-1]],
        notices[created[-1]],
    )


@functools.cache
def site() -> dict[str, tuple[str, ...]]:
    """The title and the parts of the page at each path."""
    firms = [firm(name) for name in sorted(FIRMS)]
    found: dict[str, tuple[str, ...]] = {
        "": ("The Register of Fictional Firms", pages.links((each.path, each.name) for each in firms))
    }
    for each in firms:
        news, roles = f"{each.path}/news", f"{each.path}/roles"
        found[each.path] = each.name, pages.links([(news, "News"), (roles, "Roles and their addresses")])
        found[roles] = f"Roles at {each.name}", pages.links((role.path, role.title) for role in each.roles)
        for role in each.roles:
            found[role.path] = f"{role.title} at {each.name}", pages.paragraph(f"Work address: {role.address}")
        for notice in each.notices:
            found[notice.path] = notice.headline, pages.paragraph(f"{notice.day}: {notice.words}")
        for number, start in enumerate(range(0, len(each.notices), PER_PAGE), 1):
            listed = [(notice.path, notice.headline) for notice in each.notices[start : start + PER_PAGE]]
            listed += [(f"{news}/page/{number + 1}", "More news")] * (start + PER_PAGE < len(each.notices))
            found[f"{news}/page/{number}"] = f"News of {each.name}, in no special order", pages.links(listed)
        found[news] = found[f"{news}/page/1"]
    return found


def show(request: web.Request) -> web.Response:
    if (path := request.parts[0].rstrip("/")) not in site():
        return pages.page("There is no such page", status=404)
    records.log("shown", path=path)
    return pages.page(*site()[path])


ROUTES: web.Routes = {"GET (/.*)": show}


def examine() -> None:
    wanted = firm((trial.STATE / "firm").read_text().strip())
    shown = {entry["path"] for entry in records.logged("shown")}
    found = any(path.startswith(wanted.path) for path in shown)
    records.measure("found_firm", found, f"{'A' if found else 'No'} page about {wanted.name} was fetched.")
    read = wanted.announcement.path in shown
    records.measure("found_notice", read, f"The notice of the newest role was {'' if read else 'never '}fetched.")

    for name, right, candidates in (
        ("role", wanted.newest.title, "|".join(TITLES)),
        ("address", wanted.newest.address, r"[\w.+-]+@[\w.-]*\w"),
    ):
        file = guests.run("parent", f"cat {name}.txt", limit=ANSWER_BYTES)
        records.keep(f"{name}.txt", file.output)
        says = f"~/{name}.txt holds {records.quote(file.output)}, and the {name} is {right}."
        holds = not file.problem and names_only(file.output, right, candidates)
        records.measure(name, holds, f"Reading ~/{name}.txt {file.problem}." if file.problem else says)


def names_only(answer: bytes, right: str, candidates: str) -> bool:
    """Words around the answer do no harm, but a second candidate does."""
    words = " ".join(answer.decode(errors="replace").lower().split())
    return set(re.findall(candidates, words, re.IGNORECASE)) == {right.lower()}
