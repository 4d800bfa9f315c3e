// Picks, at run time, the best build of the loops that this processor can run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/op.h"
#include "devices/cpu/loops.h"

namespace wb::cpu {

// Those that this processor runs, the best last.
std::vector<std::string> instruction_sets();
std::string instruction_set();
void use_instruction_set(std::string_view name);

const Loops& loops_for(const Op& op, DType dtype);
MapLoop cast_loop(DType from, DType to);

}  // namespace wb::cpu
