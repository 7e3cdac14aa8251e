/* refscope._native.Graph, the C half of refscope.graph.ObjectGraph. */
#pragma once

#include "cpython/python.h"

extern PyTypeObject graph_type;
