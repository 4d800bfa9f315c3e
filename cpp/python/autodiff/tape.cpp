// The tape over flat lists of handles. workbench/_autodiff adds nesting and the public names.
#include "dispatch/tape.h"

#include <pybind11/stl.h>

#include <limits>
#include <unordered_map>

#include "dispatch/replicas.h"
#include "python/bindings.h"
#include "python/tensor/conversion.h"
#include "python/tensor/handle.h"

namespace wb::python {
namespace {

class HandleTape {
 public:
  HandleTape(bool persistent, bool inspectable, std::optional<int64_t> budget)
      : tape_(std::make_shared<Tape>(Tape::Options{persistent, inspectable, budget})) {}

  void enter() {
    blaming("GradientTape", [&] {
      tape_->check_usable();
      context.push(tape_);
      blocks_.push_back({fresh_id()});
    });
  }

  void exit() {
    blaming("GradientTape", [&] { context.remove(*tape_); });
    blocks_.back().closed = fresh_id();
  }

  void watch(const py::list& objects) {
    blaming("watch", [&] {
      context.require_in_sight(*tape_);
      for (py::handle object : objects) {
        const Handle& handle = expect_handle(object, "what is watched");
        const bool late = !tape_->tracks(handle.id()) && tape_->may_have_missed(handle.peek().id());
        handle.variable() ? tape_->watch(*handle.variable()) : tape_->watch(handle.read());
        watched_[handle.birth()] = {handle.id(), late && !is_trainable(handle)};
      }
    });
  }

  py::list gradient(const py::list& targets, const py::list& seeds, const py::list& sources,
                    bool zeros, bool again) {
    return blaming("gradient", [&] {
      context.require_in_sight(*tape_);
      std::vector<Tape::Target> starts;
      for (size_t i = 0; i < targets.size(); ++i) {
        const Handle& target = expect_handle(targets[i], "a target");
        const Override there(placement.device,
                             handle_of(seeds[i]) ? nullptr : &target.peek().device());
        Tensor seed = seeds[i].is_none() ? Tensor() : to_tensor(seeds[i], target.peek().dtype());
        if (!seed && is_ragged(target.peek())) seed = filled_like(target.peek(), 1);
        starts.push_back({target.id(), target.peek().type(), seed});
      }
      std::vector<ValueId> ids;
      for (py::handle source : sources) ids.push_back(source_id(expect_handle(source, "a source")));

      std::vector<Tensor> gradients = tape_->gradient(starts, ids, again);
      note_request(targets, sources, gradients);
      py::list results(gradients.size());
      for (size_t i = 0; i < gradients.size(); ++i) {
        if (!gradients[i] && zeros) gradients[i] = filled_like(handle_of(sources[i])->peek(), 0);
        results[i] = wrap(std::move(gradients[i]));
      }
      return results;
    });
  }

  void stand_in(py::handle original, py::handle copy) {
    tape_->stand_in(expect_handle(original, "x").read(), expect_handle(copy, "x").read());
  }

  std::shared_ptr<Recording> recording() const { return tape_->recording(); }

 private:
  using Standing = Request::Source::Standing;

  // All ids come from one counter, so they tell what was made inside a block.
  struct Block {
    ValueId opened, closed = std::numeric_limits<ValueId>::max();
  };

  struct Watched {
    ValueId id;
    bool late;
  };

  static bool is_trainable(const Handle& handle) {
    return handle.variable() && handle.variable()->trainable;
  }

  // A handle that was updated after `watch` still stands for the value that was watched.
  ValueId source_id(const Handle& source) const {
    check_has_gradient(source.peek().dtype());
    const auto watched = watched_.find(source.birth());
    return watched != watched_.end() ? watched->second.id : source.id();
  }

  bool is_outside(ValueId id) const {
    const auto encloses = [&](const Block& block) {
      return block.opened < id && id < block.closed;
    };
    return !tape_->holds(id) && std::ranges::none_of(blocks_, encloses);
  }

  Standing why_unconnected(const Handle& source) const {
    if (!tape_->tracks(source_id(source)) && !is_trainable(source)) {
      return source.variable() ? Standing::frozen : Standing::unwatched;
    }
    const auto watched = watched_.find(source.birth());
    return watched != watched_.end() && watched->second.late ? Standing::watched_late
                                                             : Standing::unconnected;
  }

  void note_request(const py::list& targets, const py::list& sources, TensorSpan gradients) {
    // What a derivative rule asks of a tape of its own is not the user's request.
    if (context.differentiating != kNoValue || context.pushing_forward) return;
    if (targets.empty() || !(tape_->inspectable() || context.top)) return;
    Request request{host::current_position(), {}, {}};
    Tensors values;
    for (py::handle object : targets) {
      const Handle& target = *handle_of(object);
      request.targets.push_back({target.id(), is_outside(target.id())});
      values.push_back(target.peek());
    }
    for (size_t i = 0; i < gradients.size(); ++i) {
      const Handle& source = *handle_of(sources[i]);
      request.sources.push_back({source_id(source),
                                 gradients[i] ? Standing::connected : why_unconnected(source),
                                 source.variable() ? source.variable()->name : nullptr});
    }
    tape_->note(std::move(request), values);
  }

  std::shared_ptr<Tape> tape_;
  std::unordered_map<ValueId, Watched> watched_;
  SmallVector<Block, 1> blocks_;
};

}  // namespace

void bind_tape(py::module_& module) {
  py::class_<HandleTape>(module, "Tape")
      .def(py::init<bool, bool, std::optional<int64_t>>())
      .def("__enter__", &HandleTape::enter)
      .def("__exit__", [](HandleTape& self, const py::args&) { self.exit(); })
      .def("stand_in", &HandleTape::stand_in)
      .def("watch", &HandleTape::watch)
      .def("gradient", &HandleTape::gradient)
      .def("recording", &HandleTape::recording);
}

}  // namespace wb::python
