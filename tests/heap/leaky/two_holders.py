# expect: 120 __main__.Session, kept by 2 holders (both must let go)
# expect: __main__.CALLBACKS[*].__self__
# expect: → Task → Session.run() local self   two_holders.py:19
import asyncio

CALLBACKS = []


class Session:
    def __init__(self):
        self.history = bytearray(100_000)
        CALLBACKS.append(self.notify)

    def notify(self):
        pass

    async def run(self):
        while self.history:
            await asyncio.sleep(3600)


loop = asyncio.new_event_loop()
for _ in range(120):
    loop.create_task(Session().run())  # noqa: RUF006
loop.run_until_complete(asyncio.sleep(0))
