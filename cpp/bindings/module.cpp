#include <memory>

#include "convert.hpp"
#include "support/class_sample.hpp"

namespace fewfit::bindings {
namespace {

// Every progress report also lets Python act on Ctrl-C.
Execution make_execution(int threads, const py::object& on_progress) {
  // The library copies the callback without the GIL, so copies must not touch Python's counts.
  const std::shared_ptr<py::object> callback(new py::object(on_progress), [](py::object* held) {
    const py::gil_scoped_acquire acquired;
    delete held;
  });
  return {threads, [callback](double fraction) {
            const py::gil_scoped_acquire acquired;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            if (!callback->is_none()) (*callback)(fraction);
            return true;
          }};
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.def("instruction_set", instruction_set);
  module.def("least_of_class", least_of_class, "size"_a, "classes"_a);
  py::class_<Execution>(module, "Execution")
      .def(py::init(&make_execution), "threads"_a, "on_progress"_a = py::none())
      .def_readonly("threads", &Execution::threads);
  for (const Submodule* entry = Submodule::first; entry != nullptr; entry = entry->next) {
    py::module_ submodule = module.def_submodule(entry->name);
    entry->define(submodule);
  }
}

}  // namespace fewfit::bindings
