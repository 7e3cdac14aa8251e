# expect: 80.0 MB
# expect: __main__.HEAD.base
import numpy

HEAD = numpy.ones(10_000_000)[:10]
