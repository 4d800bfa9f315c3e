#include "devices/cpu/instruction_set.h"

#include <array>
#include <atomic>

namespace wb::cpu {
namespace {

struct LoopTable final : LoopSink {
  void add(const char* op, DType dtype, Loops added) override {
    loops[find_op(op).index][static_cast<size_t>(dtype)] = added;
  }

  std::string name;
  std::vector<std::array<Loops, kDTypeCount>> loops{op_table().size()};
};

std::vector<LoopTable> supported_tables() {
  std::vector<LoopTable> tables;
  // Each table starts as the one before it, so a dtype that is not tuned keeps the baseline loop.
  const auto add = [&](const char* name, void (*collect)(LoopSink&)) {
    LoopTable table = tables.empty() ? LoopTable() : tables.back();
    table.name = name;
    collect(table);
    tables.push_back(std::move(table));
  };
#if defined(__x86_64__) && !defined(WB_BASELINE_ONLY)
  add("sse2", baseline::collect_loops);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return tables;
  add("avx2", avx2::collect_loops);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    add("avx512", avx512::collect_loops);
  }
#elif defined(__aarch64__)
  add("neon", baseline::collect_loops);
#else
  add("baseline", baseline::collect_loops);
#endif
  return tables;
}

struct Choice {
  const std::vector<LoopTable> tables = supported_tables();
  std::atomic<const LoopTable*> active{&tables.back()};
};

Choice& choice() {
  static Choice& instance = *new Choice;
  return instance;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const LoopTable& table : choice().tables) names.push_back(table.name);
  return names;
}

std::string instruction_set() { return choice().active.load()->name; }

void use_instruction_set(std::string_view name) {
  const auto table = std::ranges::find(choice().tables, name, &LoopTable::name);
  if (table == choice().tables.end()) {
    fail(ErrorKind::value, "this processor has no instruction set named '", name, "'");
  }
  choice().active = &*table;
}

const Loops& loops_for(const Op& op, DType dtype) {
  return choice().active.load()->loops[op.index][static_cast<size_t>(dtype)];
}

}  // namespace wb::cpu
