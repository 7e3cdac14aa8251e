# expect: 200 __main__.Service
# expect: __main__.Service.lookup → lru_cache key[0]
import functools


class Service:
    def __init__(self):
        self.table = list(range(1000, 3000))

    @functools.lru_cache(maxsize=None)  # noqa: B019, UP033
    def lookup(self, key):
        return self.table[key]


for _ in range(200):
    Service().lookup(1)
