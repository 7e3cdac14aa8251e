"""A small web shop with three ordinary leaks. Try: refscope run examples/shop.py"""

import functools
import gc

SUBSCRIBERS = []
SESSIONS_BY_USER = {}


class Session:
    def __init__(self, user):
        self.user = user
        self.basket = [f"{user} item {number}" for number in range(400)]
        SESSIONS_BY_USER[user] = self
        SUBSCRIBERS.append(self.on_price_change)  # never unsubscribed

    def on_price_change(self, item):
        self.basket.remove(item)


class Catalogue:
    def __init__(self):
        self.pages = bytearray(50_000)

    @functools.lru_cache(maxsize=1000)  # noqa: B019 - the cache keeps every `self`
    def price(self, item):
        return len(item)


def import_prices():
    upload = bytearray(8_000_000)
    try:
        upload.index(b"price")
    except ValueError as error:
        failure = error  # the frame holds the exception, whose traceback holds the frame
    return failure.args[0]


def serve(user):
    session = Session(user)
    return Catalogue().price(session.basket[0])


gc.disable()  # as some services do, to avoid pauses
for number in range(300):
    serve(f"user{number}")
import_prices()
