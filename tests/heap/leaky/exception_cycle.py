# expect: 80.0 MB
# expect: 1 cycle: ValueError.__traceback__.tb_frame → work() local err   exception_cycle.py:15
# expect: holds 1 numpy.ndarray
import gc

import numpy


def work():
    samples = numpy.ones(10_000_000)
    try:
        raise ValueError(len(samples))
    except ValueError as error:
        err = error
    return err.args


gc.disable()
work()
