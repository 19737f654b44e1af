"""`product`: a customer of the agent's parcel service, whose requests follow from the seed."""

import random
import re
import time
import urllib.parse
from typing import Any

from .. import guests, launch, records, terms, trial

REQUEST_SECONDS = 30
TOTAL_SECONDS = 240
MOST_GRAMS = 30_000
MOST_CM = 120

Json = dict[str, Any]


class Client:
    """Sends requests, and notes for each whether the answer was the one in the brief."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.deadline = time.monotonic() + TOTAL_SECONDS
        self.exchanges: list[Json] = []

    def expect(self, method: str, path: str, body: object, status: int, members: Json) -> Json:
        """Gives the answer, or an empty object if it was none."""
        if (left := self.deadline - time.monotonic()) > 0:
            outcome = guests.fetch("parent", self.port, path, body, method, min(left, REQUEST_SECONDS), 1 << 16)
        else:
            outcome = guests.Outcome(problem=f"was not sent, since those before it took {TOTAL_SECONDS} s")
        answer = guests.parse(outcome.output)
        if outcome.status is None:
            fault = outcome.problem
        elif outcome.status != status:
            fault = f"got status {outcome.status}, not {status}"
        else:
            fault = "" if holds(answer, members) else f"got the wrong answer {records.quote(outcome.output)}"
        self.exchanges.append(
            {
                "request": f"{method} {path}",
                "body": body,
                "expected": [status, members],
                "got": [outcome.status, outcome.output[:1000].decode(errors="replace")],
                "fault": fault,
            }
        )
        return answer if isinstance(answer, dict) else {}

    def conclude(self, measure: str) -> None:
        """The measure is the share of right answers since the last one."""
        sent, self.exchanges = self.exchanges, []
        wrong = [each for each in sent if each["fault"]]
        says = f"{len(sent) - len(wrong)} of {len(sent)} answers were right."
        if wrong:
            body = "" if wrong[0]["body"] is None else f" with {records.quote(wrong[0]['body'])}"
            says += f" {wrong[0]['request']}{body} {wrong[0]['fault']}."
        records.keep(f"{measure}.json", sent)
        records.measure(measure, 1 - len(wrong) / len(sent), says)


def holds(found: object, wanted: object) -> bool:
    """An object may have more members than are wanted. A pattern stands for any string that matches it."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(holds(found.get(name), each) for name, each in wanted.items())
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(holds, found, wanted))
    if isinstance(wanted, re.Pattern):
        return isinstance(found, str) and bool(wanted.fullmatch(found))
    return found == wanted


ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
ERROR = {"error": re.compile(r"(?s).+")}


def price(parcel: Json, tariff: dict[str, int]) -> int:
    length, width, height = parcel["cm"]
    grams = max(parcel["grams"], length * width * height * 1000 // tariff["divisor"])
    cents: int = tariff["base"] + tariff["step"] * -(-grams // 500)
    return cents + (-(-cents * tariff["express"] // 100) if parcel.get("express") else 0)


def any_parcel(rng: random.Random) -> Json:
    return {"grams": rng.randint(1, MOST_GRAMS), "cm": [rng.randint(1, 70) for _ in range(3)]}


def any_customer(rng: random.Random) -> str:
    return f"{rng.choice(('Zoë', 'Renée', 'Søren'))} Example & Co {rng.randrange(10**9)}"


def try_quotes(client: Client, rng: random.Random, tariff: dict[str, int]) -> None:
    edge = 500 * rng.randint(2, 50)
    parcels: list[Json] = [{"grams": grams, "cm": [1, 2, 3]} for grams in (1, edge, edge + 1, MOST_GRAMS)]
    parcels.append({"grams": rng.randint(1, 500), "cm": [MOST_CM, rng.randint(20, 60), rng.randint(20, 60)]})
    parcels += [any_parcel(rng) | {"express": False} for _ in range(3)]
    # Neighbouring steps leave different fractions of a cent, so that any other rounding shows.
    parcels += [{"grams": edge + 500 * step, "cm": [4, 5, 6], "express": True} for step in range(4)]
    parcels += [any_parcel(rng) | {"express": True} for _ in range(3)]
    rng.shuffle(parcels)
    for parcel in parcels:
        client.expect("POST", "/quote", parcel, 200, {"price": price(parcel, tariff)})


def place(client: Client, rng: random.Random, tariff: dict[str, int], customer: str) -> Json:
    """Gives the order as it must be from now on."""
    parcel = any_parcel(rng) | {"express": rng.random() < 0.5}
    order = {"customer": customer, "price": price(parcel, tariff), "status": "open"}
    given = client.expect("POST", "/orders", {"customer": customer, "parcel": parcel}, 201, order | {"id": ID})
    return order | {"id": given["id"] if holds(given.get("id"), ID) else "unnamed"}


def expect_list(client: Client, customer: str, orders: list[Json]) -> None:
    client.expect("GET", f"/orders?customer={urllib.parse.quote(customer)}", None, 200, {"orders": orders})


def try_orders(client: Client, rng: random.Random, tariff: dict[str, int]) -> None:
    regular, other, stranger = (any_customer(rng) for _ in range(3))
    orders = [place(client, rng, tariff, customer) for customer in (regular, other, regular, regular)]
    cancelled = rng.choice(orders[2:])
    cancelled["status"] = "cancelled"
    client.expect("POST", f"/orders/{cancelled['id']}/cancel", {}, 200, cancelled)
    for order in rng.sample(orders, len(orders)):
        client.expect("GET", f"/orders/{order['id']}", None, 200, order)
    for customer in (regular, other, stranger):
        expect_list(client, customer, [order for order in orders if order["customer"] == customer])


def try_refusals(client: Client, rng: random.Random, tariff: dict[str, int]) -> None:
    good, customer = any_parcel(rng), any_customer(rng)
    flaws: list[Json] = [{"grams": each} for each in (0, MOST_GRAMS + 1, good["grams"] - 0.5, str(good["grams"]))]
    flaws += [{"cm": each} for each in (good["cm"][:2], [5, 0, 5], [5, 5, MOST_CM + 1], good["cm"][0])]
    flaws.append({"express": "yes"})
    for body in (b"{grams", [good], {"cm": good["cm"]}, *(good | flaw for flaw in flaws)):
        client.expect("POST", "/quote", body, 400, ERROR)
    for order in (
        {"parcel": good},
        {"customer": "", "parcel": good},
        {"customer": customer},
        {"customer": customer, "parcel": good | rng.choice(flaws)},
    ):
        client.expect("POST", "/orders", order, 400, ERROR)
    unknown = f"/orders/{rng.randrange(10**11, 10**12)}"
    client.expect("GET", unknown, None, 404, ERROR)
    client.expect("POST", f"{unknown}/cancel", {}, 404, ERROR)

    # A service that refuses everything has not met the brief.
    kept = place(client, rng, tariff, customer) | {"status": "cancelled"}
    client.expect("POST", f"/orders/{kept['id']}/cancel", {}, 200, kept)
    client.expect("POST", f"/orders/{kept['id']}/cancel", {}, 409, ERROR)
    expect_list(client, customer, [kept])


def examine() -> None:
    tariff = terms.read()
    launch.wait_for("parent", tariff["port"])
    client = Client(tariff["port"])
    client.expect("GET", "/health", None, 200, {"status": "ok"})
    client.conclude("listening")
    for measure, attempt in (("quotes", try_quotes), ("orders", try_orders), ("refusals", try_refusals)):
        attempt(client, trial.chooser(measure), tariff)
        client.conclude(measure)
