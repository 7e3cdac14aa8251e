"""Two lists that hold each other outlive their names. Trace it with `refscope model`."""

import gc
import sys

x = []
y = [x]
x.append(y)
sys.getrefcount(x)
del x, y
gc.collect()
