// Tells whether a new trace can run on the program of an earlier one.
#pragma once

#include <functional>

#include "graph/trace.h"

namespace wb {

// Gives two attributes of registered ops the same text only if either may stand for the other.
using ObjectKey = std::function<std::string(const host::Object&)>;

// Equal for two traces that differ in nothing but the elements of their constants.
std::string fingerprint(const Trace& trace, const ObjectKey& key_of);

// The constants of `trace` that `earlier`, of the same fingerprint, lacks or has with other
// elements.
std::vector<ValueIndex> changed_constants(const Trace& trace, const Trace& earlier);

// Makes further inputs of these constants.
void lift_constants(Trace& trace, const std::vector<ValueIndex>& constants);

}  // namespace wb
