# expect: 1 bytes inside __main__.Upload
# expect: → worker() local upload.body   other_thread.py:
import threading


class Upload:
    def __init__(self):
        self.body = bytes(30_000_000)


def worker():
    upload = Upload()
    ready.set()
    while upload:
        never.acquire()


ready, never = threading.Event(), threading.Lock()
never.acquire()
threading.Thread(target=worker, daemon=True).start()
ready.wait()
