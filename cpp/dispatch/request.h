// What one call for gradients asked, kept so that a missing gradient can be explained afterwards.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/graph.h"

namespace wb {

struct Request {
  struct Target {
    ValueId id;
    bool outside;  // Whether it was made while the tape's block was not open.
    ValueIndex value = kNoIndex;
  };

  struct Source {
    enum class Standing : uint8_t {
      connected,
      unconnected,
      unwatched,
      frozen,        // A variable that is not trainable, and was not watched.
      watched_late,  // Unconnected, and an op may have used it before `watch`.
      // The rest are for frameworks whose backward pass is not told its sources.
      non_leaf,  // Its gradient was wanted, but only a leaf's is stored.
      unasked,   // Unconnected, but nobody is known to want its gradient.
      held,      // Frozen on purpose, as far as can be told.
    };

    ValueId id;
    Standing standing;
    std::shared_ptr<const std::string> name;
    ValueIndex value = kNoIndex;
  };

  host::SourcePosition position;
  std::vector<Target> targets;
  std::vector<Source> sources;
};

}  // namespace wb
