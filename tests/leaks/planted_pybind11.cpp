// The bugs of planted_c.c, as they are made with pybind11.
#include <pybind11/pybind11.h>

namespace py = pybind11;

static bool
missing_decref(py::handle function)
{
    return py::bool_(py::reinterpret_borrow<py::object>(PyObject_CallNoArgs(function.ptr())));
}

static void
error_path(py::sequence sequence)
{
    PyObject *item = PySequence_GetItem(sequence.ptr(), 0);
    if (sequence.size() > 1) {
        throw py::value_error("too long");
    }
    Py_XDECREF(item);
}

static py::tuple
extra_incref(py::object value)
{
    value.inc_ref();
    return py::make_tuple(value);
}

static bool
extra_decref(py::list items)
{
    auto item = py::reinterpret_steal<py::object>(PyList_GetItem(items.ptr(), 0));
    return PyObject_IsTrue(item.ptr()) == 1;
}

static py::list
stolen_released(py::handle value)
{
    py::list items(1);
    auto owned = py::reinterpret_borrow<py::object>(value);
    PyList_SetItem(items.ptr(), 0, owned.ptr());
    return items;
}

static size_t
lose_description(py::handle value)
{
    return py::len(py::repr(value).release());
}

struct Box {
    py::object item;

    void set(py::handle value)
    {
        item = py::reinterpret_borrow<py::object>(value);
    }

    void overwrite(py::handle value)
    {
        item.release();
        item = py::reinterpret_borrow<py::object>(value);
    }
};

struct KeepsType {
    KeepsType()
    {
        py::type::handle_of<KeepsType>().inc_ref();
    }
};

PYBIND11_MODULE(planted_pybind11, module)
{
    module.def("identity", [](py::object value) { return value; });
    module.def("pair", [](py::object value) { return py::make_tuple(value, value); });
    module.def("in_list", [](py::object value) { return py::list(py::make_tuple(value)); });
    module.def("in_dict", [](py::object value) { return py::dict(py::arg("item") = value); });
    module.def("hold_while_hashing", [](py::object value) { return py::hash(value); });
    module.def("push", [](py::object value) {
        py::module_::import("sys").attr("planted_stack").attr("append")(value);
    });
    module.def("call_and_drop", [](py::function function) { function(); });
    module.def("description_length", [](py::object value) { return py::len(py::repr(value)); });

    module.def("missing_decref", missing_decref);
    module.def("error_path", error_path);
    module.def("extra_incref", extra_incref);
    module.def("extra_decref", extra_decref);
    module.def("stolen_released", stolen_released);
    module.def("lose_description", lose_description);
    py::class_<Box>(module, "Box")
        .def(py::init())
        .def("set", &Box::set)
        .def("overwrite", &Box::overwrite);
    py::class_<KeepsType>(module, "KeepsType").def(py::init());
}
