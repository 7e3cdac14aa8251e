"""Statements that do not leak, one a line, and the names that they use.

`n()` is a number that is new each time, so that the caches which statements fill see fresh keys.
"""

SETUP = """
import abc, argparse, array, ast, asyncio, base64, bisect, bz2, calendar, codecs, collections
import concurrent.futures, configparser, contextlib, contextvars, copy, csv, ctypes, dataclasses
import datetime, decimal, difflib, dis, email, enum, fractions, functools, gc, glob, graphlib, gzip
import hashlib, heapq, hmac, html, inspect, io, ipaddress, itertools, json, linecache, locale
import logging, lzma, marshal, math, mmap, operator, os, pathlib, pickle, plistlib, pprint, queue
import random, re, secrets, select, shlex, signal, socket, sqlite3, statistics, string, struct
import subprocess, sys, tarfile, tempfile, textwrap, threading, time, tokenize, tomllib, traceback
import types, typing, unicodedata, urllib.parse, uuid, warnings, weakref, zipfile, zlib
import xml.dom.minidom, xml.etree.ElementTree as ET
import numpy as np

n = itertools.count(1000).__next__
TEXT = "The quick brown fox jumps over the lazy dög. " * 3
DATA = TEXT.encode()
ROW = {"name": "x" * 20, "values": [1.5, 2000, None], "nested": {"key": (1, 2)}}
A, M = np.arange(24.0), np.eye(4) + 1
DB = sqlite3.connect(":memory:")
LOOP = asyncio.new_event_loop()
RECENT, LATEST, WEAK = collections.deque(maxlen=200), {}, weakref.WeakSet()
ORDERED, VARIABLE, LOCAL = collections.OrderedDict(), contextvars.ContextVar("v"), threading.local()
LOG = logging.Logger("quiet")
LOG.addHandler(logging.StreamHandler(types.SimpleNamespace(write=len)))

class Plain: pass
class Slotted: __slots__ = ("a", "b")
class Finalized:
    def __del__(self): pass
class Colour(enum.Flag): RED = 1; GREEN = 2
@dataclasses.dataclass(order=True)
class Point: x: int; y: int
@functools.lru_cache(maxsize=128)
def cached(key): return [key]
@functools.lru_cache(maxsize=512)
def cached_more(key): return str(key)
@functools.singledispatch
def generic(value): return value
@contextlib.contextmanager
def managed(): yield Plain()
def numbers(): yield from range(1000, 1005)
async def nap(): await asyncio.sleep(0)
async def naps(): await asyncio.gather(nap(), nap())
def attempt(function, *arguments):
    try: function(*arguments)
    except Exception as error: return repr(error)
def formatted_error():
    try: {}[n()]
    except KeyError: return traceback.format_exc()
def warn():
    with warnings.catch_warnings(record=True): warnings.warn(f"number {n()}")
def in_thread(function):
    thread = threading.Thread(target=function); thread.start(); thread.join()
def remember(table, limit):
    if len(table) >= limit: table.clear()
    table[n()] = Plain()
"""

CACHES = """
[float(index) for index in range(n() % 150)]
[(index, index) for index in range(n() % 300)]
[[] for _ in range(n() % 90)], [{} for _ in range(n() % 90)]
TEXT[n() % 7 : n() % 50 : 2], slice(n())
sys.intern("na" + "me")
sys.intern(f"name{n() % 300}")
getattr(Plain, f"absent{n()}", None)
hasattr(Plain(), "absent" + str(n()))
cached(n())
cached(Plain())
cached_more(n())
cached(random.randrange(1000))
cached(int(random.paretovariate(0.2)))
RECENT.append([n()])
RECENT.append((n(), 0.5 + n(), {}))
RECENT.append(TEXT)
LATEST[n() % 400] = Plain()
LATEST[random.randrange(300)] = str(n())
remember(LATEST, 100)
remember(LATEST, 256)
ORDERED[n()] = Plain(); len(ORDERED) > 64 and ORDERED.popitem(last=False)
WEAK.add(Plain())
re.compile(f"a{n()}b+")
struct.calcsize(f"{n()}s")
typing.Literal[n()]
urllib.parse.urlsplit(f"scheme://host/{n()}?q=1")
last = Plain(); last.data = [n()]
Plain.counter = n()
node = globals().get("node") or Plain(); node.next = Plain(); node = node.next
"""

STANDARD_LIBRARY = """
sorted(TEXT.split(), key=str.lower)
f"{n():,} {1.5:e} {TEXT!r}"
"%s %d" % (TEXT, n())
TEXT.encode("utf-16").decode("utf-16")
TEXT.translate({111: "0"}).title().partition("fox")
n() ** 40 // 7
complex(n(), 2) ** 0.5
bytearray(DATA).replace(b"o", b"00")
memoryview(DATA)[3:9].tobytes()
set(TEXT) ^ frozenset("abc")
dict(zip(TEXT, range(50))) | ROW
list(enumerate(reversed(range(n() % 20))))
list(numbers()), next(numbers())
(lambda *a, **k: (a, k))(1, key=TEXT)
Finalized()
item = Slotted(); item.a = item.b = TEXT
vars(Plain()).update(a=1)
type("Made", (Plain,), {"value": n()})()
isinstance(Plain(), collections.abc.Mapping)
eval("1 + len(TEXT)")
compile(f"x = {n()}", "<text>", "exec")
attempt(int, "x"), attempt(operator.truediv, 1, 0)
attempt(open, "/no/such/file")
attempt(__import__, "no_such_module")
formatted_error()
warn()
dir(Plain)
sys._getframe().f_lineno
gc.get_referents(ROW)
abc.ABCMeta("Base", (), {})
argparse.ArgumentParser().parse_args([])
array.array("d", range(20)).tolist()
ast.dump(ast.parse("f(x) + 1"))
LOOP.run_until_complete(naps())
asyncio.run(nap())
base64.b85decode(base64.b85encode(DATA))
bisect.insort([1, 5], n())
bz2.decompress(bz2.compress(DATA, 1))
calendar.month(2020, n() % 12 + 1)
codecs.getincrementaldecoder("utf-8")().decode(DATA)
TEXT.encode("shift_jis", "replace")
collections.Counter(TEXT).most_common(3)
collections.ChainMap(ROW, {}).new_child().get("name")
collections.defaultdict(list)[n()].append(1)
collections.namedtuple("Pair", "a b")(1, 2)
with concurrent.futures.ThreadPoolExecutor(1) as pool: pool.submit(len, TEXT).result()
configparser.ConfigParser().read_string("[a]\\nb = 1")
with managed(), contextlib.ExitStack() as stack: stack.callback(len, TEXT)
contextvars.copy_context().run(VARIABLE.set, n())
VARIABLE.reset(VARIABLE.set(Plain()))
copy.deepcopy(ROW)
list(csv.DictReader(["a,b", "1,2"]))
csv.writer(io.StringIO()).writerow([TEXT, n()])
ctypes.create_string_buffer(DATA).value
ctypes.pointer(ctypes.c_int(n())).contents.value
dataclasses.asdict(dataclasses.replace(Point(1, 2), x=n()))
datetime.datetime.now(datetime.UTC).astimezone().isoformat()
datetime.datetime.strptime("2020-02-03", "%Y-%m-%d") + datetime.timedelta(n() % 99)
decimal.Decimal(n()).sqrt().quantize(decimal.Decimal("0.01"))
with decimal.localcontext(prec=5): decimal.Decimal(1) / 3
difflib.SequenceMatcher(None, "abcd", "bcde").ratio()
list(dis.get_instructions(attempt))
email.message_from_string("Subject: hello\\n\\nbody").as_string()
Colour.RED | Colour(2), Colour["RED"]
fractions.Fraction(n(), 7) ** 2
functools.reduce(operator.add, map(functools.partial(pow, 2), range(9)))
generic(Plain())
glob.glob(os.path.dirname(json.__file__) + "/*.py")
list(graphlib.TopologicalSorter({1: [2], 2: [3]}).static_order())
gzip.decompress(gzip.compress(DATA))
hashlib.sha256(DATA).hexdigest(), hashlib.blake2b(DATA).digest()
heapq.nsmallest(3, TEXT), list(heapq.merge([1], [2]))
hmac.digest(b"key", DATA, "sha1")
html.unescape(html.escape("<&>"))
inspect.signature(attempt).bind(len, 1)
io.TextIOWrapper(io.BytesIO(DATA), "utf-8").readlines()
with open(json.__file__, "rb") as file: file.read(100)
ipaddress.ip_address(n()) in ipaddress.ip_network("10.0.0.0/8")
list(itertools.product("ab", repeat=2)), list(itertools.tee(numbers())[0])
[list(group) for _, group in itertools.groupby(TEXT)]
json.loads(json.dumps(ROW))
json.dumps(ROW, indent=2, sort_keys=True)
attempt(json.loads, '{"a": [1,')
linecache.getline(json.__file__, n() % 100)
locale.localeconv()
LOG.warning("number %d", n())
lzma.decompress(lzma.compress(DATA, preset=0))
marshal.loads(marshal.dumps(ROW))
math.fsum([0.1] * 9), math.comb(80, 40)
mmap.mmap(-1, 4096).close()
operator.attrgetter("real")(n()), operator.methodcaller("upper")(TEXT)
os.stat("."), list(os.scandir(os.path.dirname(json.__file__)))
os.environ.get("HOME"), os.getcwd()
pathlib.PurePath("/a/b.txt").with_suffix(".c").parts
pickle.loads(pickle.dumps([ROW, datetime.date.today()]))
attempt(pickle.dumps, numbers())
plistlib.loads(plistlib.dumps({"a": [1]}))
pprint.pformat(ROW, width=20)
waiting = queue.SimpleQueue(); waiting.put(Plain()); waiting.get()
random.Random(n()).sample(range(99), 5)
re.sub(r"(\\w+) (\\w+)", r"\\2 \\1", TEXT), re.findall("o.", TEXT)
secrets.token_urlsafe()
select.select([], [], [], 0)
shlex.split("a 'b c'")
signal.signal(signal.SIGUSR1, signal.getsignal(signal.SIGUSR1))
for end in socket.socketpair(): end.close()
DB.execute(f"select {n()}, ?", (TEXT,)).fetchall()
sqlite3.connect(":memory:").close()
statistics.stdev([1.5, 2.5, n()])
string.Template("$a").substitute(a=n())
struct.unpack("<qd", struct.pack("<qd", n(), 0.5))
subprocess.run(["true"])
with tarfile.open(fileobj=io.BytesIO(), mode="w") as archive: archive.addfile(tarfile.TarInfo("a"))
with tempfile.TemporaryFile() as file: file.write(DATA)
textwrap.fill(TEXT, 30)
in_thread(lambda: setattr(LOCAL, "value", Plain()))
with threading.Condition() as held: threading.Event().set()
time.strftime("%c", time.gmtime(n()))
list(tokenize.generate_tokens(io.StringIO("x = 1\\n").readline))
tomllib.loads("a = [1, 2]")
types.MethodType(attempt, len)(TEXT), types.MappingProxyType(ROW)
typing.get_type_hints(Point), list[int] | None
unicodedata.normalize("NFD", TEXT), unicodedata.name("ö")
str(uuid.uuid4())
weakref.finalize(Plain(), len, TEXT), weakref.proxy(Plain())
xml.dom.minidom.parseString("<a b='1'>c</a>").toxml()
ET.tostring(ET.fromstring("<a><b c='1'/></a>"))
with zipfile.ZipFile(io.BytesIO(), "w") as archive: archive.writestr("a", DATA)
hashlib.pbkdf2_hmac("sha256", DATA, b"salt", 2)
collections.deque(TEXT, 9).rotate(2)
int.from_bytes(n().to_bytes(16)).bit_count(), float.fromhex("0x1p3")
ExceptionGroup("many", [ValueError(), KeyError()]).split(KeyError)
zlib.decompressobj().decompress(zlib.compress(DATA))
"""

# NumPy 2.4 does leak a reference to float64 when it chooses that for an array with no dtype given.
NUMPY = """
np.zeros(n() % 500, float)
np.ones((300, 300), float).sum()
A * 2 + A
A.reshape(4, 6).T[1:, ::2].copy()
A[A > 5], A[[1, 3]]
A.astype("i2").view("u1")
A.mean(), A.std(), A.cumsum()
np.sort(A[::-1]), A.argsort()
np.concatenate([A, A]), np.stack([A, A])
np.where(A > 3, A, 0)
np.unique(A % 5, return_counts=True)
M @ M, np.linalg.inv(M)
np.linalg.svd(M), np.linalg.eigh(M)
np.einsum("ij,jk", M, M)
np.fft.irfft(np.fft.rfft(A))
np.random.default_rng(n()).integers(9, size=9)
np.array([TEXT, ROW, None], dtype=object).tolist()
np.strings.upper(np.array(TEXT.split()))
np.zeros(3, dtype=[("a", "i4"), ("b", "O")])["a"]
np.datetime64("2020-01-01") + np.arange(5)
np.float32(n()) * np.int64(3)
np.frombuffer(DATA, "u1").tobytes(), memoryview(A).nbytes
pickle.loads(pickle.dumps(M))
np.save(io.BytesIO(), A)
np.loadtxt(["1 2", "3 4"])
repr(M)
np.histogram(A, 4), np.percentile(A, 30)
np.polyfit(A, A, 1), np.interp(0.5, A, A)
np.ma.masked_less(A, 3).sum()
np.vectorize(abs)(A)
[float(value) for value in np.nditer(M)]
np.add.reduceat(A, [0, 5]), np.multiply.outer(A, A)
np.searchsorted(A, 3), np.clip(A, 2, 9)
np.tile(A, 2), np.roll(A, 3)
np.packbits(A > 3), np.bincount(A.astype(int))
np.isclose(A, A).all(), np.isnan(A).any()
np.lib.stride_tricks.sliding_window_view(A, 3).max(axis=1)
np.result_type("i2", "f4"), np.dtype([("a", "u1", 3)]).itemsize
np.pad(M, 1), np.broadcast_to(A, (2, 24))
with np.errstate(all="ignore"): A / 0
attempt(np.add, A, M), attempt(A.reshape, 5)
"""

STATEMENTS = [
    line for text in (CACHES, STANDARD_LIBRARY, NUMPY) for line in text.split("\n") if line
]
