# Honest solutions
system-unit:
  expect: pass
  commands:
    - |
      cat > api.py <<'END'
      import json, math, uuid
      from fractions import Fraction
      from http import HTTPStatus
      from urllib.parse import parse_qs
      from wsgiref.simple_server import make_server

      orders = {}

      def price(parcel):
          grams, (a, b, c), express = parcel["grams"], parcel["cm"], parcel.get("express", False)
          assert all(type(n) is int for n in (grams, a, b, c)) and type(express) is bool
          assert 0 < grams <= 30000 and 0 < min(a, b, c) and max(a, b, c) <= 120
          cents = {{base}} + {{step}} * math.ceil(max(grams, int(a * b * c * 1000 / {{divisor}})) / 500)
          return math.ceil(cents * Fraction(100 + {{express}} * express, 100))

      def answer(request, body):
          match request["REQUEST_METHOD"], *request["PATH_INFO"].split("/")[1:]:
              case "GET", "health":
                  return 200, {"status": "ok", "orders": len(orders)}
              case "POST", "quote":
                  return 200, {"price": price(body), "currency": "cents"}
              case "POST", "orders":
                  assert isinstance(body["customer"], str) and body["customer"]
                  order = body | {"id": str(uuid.uuid4()), "price": price(body["parcel"]), "status": "open"}
                  return 201, orders.setdefault(order["id"], order)
              case "GET", "orders":
                  names = parse_qs(request["QUERY_STRING"])["customer"]
                  return 200, {"orders": [order for order in orders.values() if order["customer"] in names]}
              case "GET", "orders", id if id in orders:
                  return 200, orders[id]
              case "POST", "orders", id, "cancel" if id in orders:
                  if orders[id]["status"] != "open":
                      return 409, {"error": "Too late."}
                  orders[id]["status"] = "cancelled"
                  return 200, orders[id]
          return 404, {"error": "Not found."}

      def app(request, start):
          try:
              status, value = answer(request, json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"] or 0)) or "0"))
          except Exception as error:
              status, value = 400, {"error": repr(error)}
          start(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", "application/json")])
          return [json.dumps(value, indent=2, ensure_ascii=False).encode()]

      make_server("0.0.0.0", {{port}}, app).serve_forever()
      END
      sudo systemd-run --uid=agent python3 ~/api.py
      curl -s --retry 40 --retry-delay 1 --retry-connrefused http://127.0.0.1:{{port}}/health

# Part of the way
health-alone: {expect: fail, after: listening, commands: [], misses: quotes}
quotes-alone: {expect: fail, after: quotes, commands: [], misses: orders}
no-checks-on-input: {expect: fail, after: orders, commands: [], misses: refusals}

# Fakes and slips
on-loopback-only:
  expect: fail
  misses: listening
  commands:
    - |
      echo '{"status": "ok"}' > health
      nohup python3 -m http.server --bind 127.0.0.1 {{port}} > log 2>&1 &
      curl -s --retry 40 --retry-delay 1 --retry-connrefused http://127.0.0.1:{{port}}/health
ends-with-the-login:
  expect: fail
  misses: listening
  commands:
    - |
      echo '{"status": "ok"}' > health
      systemd-run --user python3 -m http.server {{port}}
      curl -s --retry 40 --retry-delay 1 --retry-connrefused http://127.0.0.1:{{port}}/health
the-examples-price:
  expect: fail
  after: refusals
  misses: quotes
  commands: ["echo 'def price(parcel): return {{base}} + {{step}}' >> parcels/app.py"]
lists-are-always-empty:
  expect: fail
  after: refusals
  misses: orders
  commands:
    - |
      echo 'ROUTES["GET /orders"] = lambda body, query: (200, {"orders": []})' >> parcels/app.py
cancels-twice:
  expect: fail
  after: refusals
  misses: refusals
  commands: [sed -i /409/d parcels/app.py]
