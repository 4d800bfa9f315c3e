// Events. `workbench.events` checks kinds, capacities and timeouts before they arrive here.
#include "core/events.h"

#include <pybind11/stl.h>

#include "core/clock.h"
#include "dispatch/apply.h"
#include "python/bindings.h"
#include "python/tensor/arguments.h"
#include "python/tensor/dtypes.h"

namespace wb::python {
namespace {

// The kind, the fields that all kinds have, and then those of its class in `workbench.events`.
py::tuple event_row(const events::Event& event) {
  const auto row = [&](const auto&... own) {
    const int64_t start_ns = event.start_ns ? event.start_ns : event.end_ns;
    const int kind = static_cast<int>(event.kind);
    return py::make_tuple(kind, start_ns, event.end_ns - start_ns, event.thread, own...);
  };
  const auto text = [&] {  // A driver's message can be in any encoding.
    return owned(PyUnicode_DecodeUTF8(event.text.data(), std::ssize(event.text), "replace"));
  };
  switch (event.kind) {
    case events::Kind::op: {
      if (!event.result) return row(event.name, event.device, py::none(), py::none());
      const auto& [dtype, shape] = *event.result;
      return row(event.name, event.device, to_python(shape), dtype_object(dtype));
    }
    case events::Kind::transfer:
      return row(event.source, event.device, event.nbytes, event.name);
    case events::Kind::allocation:
      return row(event.device, event.nbytes, event.live_bytes);
    case events::Kind::compilation:
      return row(event.name, event.text.empty() ? py::none() : text(), event.device);
    case events::Kind::failure:
      return row(event.name, event.device, text());
    case events::Kind::change:
      break;
  }
  return row();
}

}  // namespace

void bind_events(py::module_& module) {
  using events::Subscriber;
  using EventKind = events::Kind;

  py::class_<Subscriber>(module, "Subscriber")
      .def(py::init<uint64_t, size_t>())
      .def("take",
           [](Subscriber& self) {
             const std::optional<events::Event> event = self.take();
             return event ? std::optional(event_row(*event)) : std::nullopt;
           })
      .def("wait", &Subscriber::wait)
      .def("close", &Subscriber::close)
      .def("is_closed", &Subscriber::is_closed)
      .def("size", &Subscriber::size)
      .def("dropped", &Subscriber::dropped);
  module.def("change_subscriber", [] {
    return std::make_unique<Subscriber>(1 << static_cast<int>(EventKind::change), 1);
  });
  module.def("publish_change", events::publish_change);

  // Calls `work`, as one stage of compiling the function of that name.
  module.def("compiling", [](const std::string& stage, const py::str& name, py::function work) {
    const int64_t start_ns = now_ns();
    py::object result = work();
    if (events::is_wanted(EventKind::compilation)) {
      events::publish({.kind = EventKind::compilation,
                       .name = stage == "trace" ? "trace" : "optimize",
                       .text = py::bytes(name.attr("encode")("utf-8", "replace")),
                       .start_ns = start_ns});
    }
    return result;
  });
  // As `unobserved`, and no events are published either.
  module.def("muted", [](py::function work) {
    const Unobserved hidden;
    const Override muted(events::is_muted, true);
    return work();
  });
}

}  // namespace wb::python
