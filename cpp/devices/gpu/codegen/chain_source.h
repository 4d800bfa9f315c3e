// The kernel of a fused chain, written so that a person can read it.
#pragma once

#include <optional>

#include "devices/gpu/codegen/chain_plan.h"
#include "devices/gpu/drivers/driver.h"

namespace wb::gpu {

// To follow a preamble. Its parameters are the counts, the sizes but the first, each input with its
// offset and strides where those are not 0, and the results.
std::string chain_source(const Chain& chain, const ChainPlan& plan);

// The same in a dialect's own words, for contiguous inputs. It needs no device. Nothing if a GPU
// has no kernel for one of the ops.
std::optional<std::string> chain_listing(const Chain& chain, const std::vector<bool>& is_number,
                                         Dialect dialect);

}  // namespace wb::gpu
