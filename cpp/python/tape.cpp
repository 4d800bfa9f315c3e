// The tape over flat lists of handles. workbench/_autodiff adds nesting and the public names.
#include "dispatch/tape.h"

#include <unordered_map>

#include "ops/ops.h"
#include "python/bindings.h"
#include "python/conversion.h"
#include "python/handle.h"

namespace wb::python {
namespace {

class HandleTape {
 public:
  HandleTape(bool persistent, bool inspectable, int64_t budget)
      : tape_(std::make_shared<Tape>(Tape::Options{persistent, inspectable, budget})) {}

  void enter() {
    blaming("GradientTape", [&] {
      tape_->check_usable();
      context.push(tape_);
    });
  }

  void exit() {
    blaming("GradientTape", [&] { context.remove(*tape_); });
  }

  void watch(const py::list& objects) {
    blaming("watch", [&] {
      for (py::handle object : objects) {
        const Handle& handle = expect_handle(object, "what is watched");
        handle.variable() ? tape_->watch(*handle.variable()) : tape_->watch(handle.read());
        watched_[handle.birth()] = handle.id();
      }
    });
  }

  py::list gradient(const py::list& targets, const py::list& seeds, const py::list& sources,
                    bool zeros, bool again) {
    return blaming("gradient", [&] {
      std::vector<Tape::Target> starts;
      for (size_t i = 0; i < targets.size(); ++i) {
        const Handle& target = expect_handle(targets[i], "a target");
        const Tensor seed =
            seeds[i].is_none() ? Tensor() : to_tensor(seeds[i], target.peek().dtype());
        starts.push_back({target.id(), target.peek().type(), seed});
      }
      std::vector<ValueId> ids;
      for (py::handle source : sources) ids.push_back(source_id(expect_handle(source, "a source")));

      std::vector<Tensor> gradients = tape_->gradient(starts, ids, again);
      py::list results(gradients.size());
      for (size_t i = 0; i < gradients.size(); ++i) {
        if (!gradients[i] && zeros) gradients[i] = ops::zeros(handle_of(sources[i])->peek().type());
        results[i] = wrap(std::move(gradients[i]));
      }
      return results;
    });
  }

  bool tracks(py::handle object) const {
    return tape_->tracks(expect_handle(object, "a result").id());
  }

  std::shared_ptr<Recording> recording() const { return tape_->recording(); }

 private:
  // A handle that was updated after `watch` still stands for the value that was watched.
  ValueId source_id(const Handle& source) const {
    check_has_gradient(source.peek().dtype());
    const auto watched = watched_.find(source.birth());
    return watched != watched_.end() ? watched->second : source.id();
  }

  std::shared_ptr<Tape> tape_;
  std::unordered_map<ValueId, ValueId> watched_;
};

}  // namespace

void bind_tape(py::module_& module) {
  py::class_<HandleTape>(module, "Tape")
      .def(py::init<bool, bool, int64_t>())
      .def("enter", &HandleTape::enter)
      .def("exit", &HandleTape::exit)
      .def("watch", &HandleTape::watch)
      .def("gradient", &HandleTape::gradient)
      .def("tracks", &HandleTape::tracks)
      .def("recording", &HandleTape::recording);
}

}  // namespace wb::python
