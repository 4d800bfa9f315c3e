// Runs a fused chain tile by tile, so that what lies between its ops never leaves the L1 cache.
// It calls the loops that the ops call alone, and so gives the same bits.
#include <array>

#include "core/parallel.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cpu/instruction_set.h"
#include "devices/cpu/kernels/common.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/prefetch.h"
#include "devices/cpu/traversal/tile_reader.h"
#include "ops/ops.h"

namespace wb::cpu {
namespace {

constexpr size_t kMaxValues = Chain::kMaxInputs + Chain::kMaxSteps;
constexpr int64_t kMinPrefetched = 1 << 18;

// A step as the inner loop wants it. It writes to a result if it has one, and else to a tile.
struct Instruction {
  MapLoop loop;
  int64_t itemsize;
  std::byte* result = nullptr;
  int tile = 0;
};

// An input or a result that lies in a row, and is too large for the cache.
struct Stream {
  const std::byte* data;
  int64_t itemsize;
};

struct Code {
  const Chain& chain;
  Tensors inputs;
  SmallVector<Instruction, 16> instructions{};
  int64_t tile_bytes = 0;
  int tiles = 0;
  SmallVector<Stream, 4> streams{};
};

// A tile is taken again once its last reader has run.
void assign_tiles(Code& code) {
  const Chain& chain = code.chain;
  const int first = static_cast<int>(chain.inputs.size());
  std::array<int, kMaxValues> last_reader{};
  for (int i = 0; i < std::ssize(chain.steps); ++i) {
    for (int operand : chain.steps[i].operands) last_reader[operand] = i;
  }
  std::array<int, Chain::kMaxSteps> taken_until;
  for (int i = 0; i < std::ssize(chain.steps); ++i) {
    int& tile = code.instructions[i].tile;
    while (tile < code.tiles && taken_until[tile] >= i) ++tile;
    code.tiles = std::max(code.tiles, tile + 1);
    taken_until[tile] = last_reader[first + i];
    code.tile_bytes = std::max(code.tile_bytes, kTile * code.instructions[i].itemsize);
  }
}

Code compile(const Chain& chain, TensorSpan inputs) {
  Code code{chain, {}};
  for (const Tensor& x : inputs) code.inputs.push_back(is_large_transpose(x) ? contiguous(x) : x);
  for (const Chain::Step& step : chain.steps) {
    const DType from = chain.dtype_of(step.operands.back());
    const MapLoop loop =
        step.op == &ops::astype ? cast_loop(from, step.dtype) : loops_for(*step.op, from).map;
    code.instructions.push_back({loop, itemsize(step.dtype)});
  }
  assign_tiles(code);
  return code;
}

struct alignas(allocator::kAlignment) Line {
  std::byte bytes[allocator::kAlignment];
};

// Kept from one run to the next.
thread_local std::vector<TileReader> own_readers;
thread_local std::vector<Line> own_scratch;

// One thread's run over a part of the elements.
class Interpreter {
 public:
  explicit Interpreter(const Code& code) : code_(code) {
    readers_.clear();
    readers_.reserve(Chain::kMaxInputs);
    for (const Tensor& x : code.inputs) readers_.emplace_back(x, code.chain.shape);
    const int64_t block = code.chain.reduction ? code.tile_bytes * (kRowChunk / kTile) : 0;
    const size_t lines = (code.tiles * code.tile_bytes + block) / sizeof(Line);
    if (scratch_.size() < lines) scratch_.resize(lines);
  }

  // Gives the elements of the step that is reduced, if there is one.
  const std::byte* run(int64_t begin, int64_t end) {
    const Chain& chain = code_.chain;
    const int reduced = chain.reduction ? chain.reduction->operand : -1;
    std::byte* const tiles = scratch_[0].bytes;
    std::byte* const block = tiles + code_.tiles * code_.tile_bytes;
    const std::byte* gathered = nullptr;
    std::array<const void*, kMaxValues> values;
    for_tiles(begin, end, [&](int64_t at, int64_t length) {
      int value = 0;
      for (TileReader& reader : readers_) values[value++] = reader.read(at, length);
      for (size_t i = 0; i < chain.steps.size(); ++i, ++value) {
        const auto& [loop, size, result, tile] = code_.instructions[i];
        std::byte* out = result             ? result + at * size
                         : value == reduced ? block + (at - begin) * size
                                            : tiles + tile * code_.tile_bytes;
        std::array<const void*, 3> operands;
        std::ranges::transform(chain.steps[i].operands, operands.begin(),
                               [&](int operand) { return values[operand]; });
        if (!code_.streams.empty()) prefetch_share(at + length, i);
        loop(operands.data(), out, length);
        values[value] = out;
        if (value == reduced && at == begin) gathered = out;
      }
    });
    return gathered;
  }

 private:
  // Each step asks for a part of the next tile, so that memory is busy while the arithmetic runs.
  void prefetch_share(int64_t next, int64_t step) const {
    const int64_t share = ceil_div(kTile, std::ssize(code_.chain.steps));
    const int64_t begin = next + step * share, end = std::min(begin + share, count_);
    for (const auto& [data, size] : code_.streams) {
      prefetch(data + begin * size, (end - begin) * size);
    }
  }

  const Code& code_;
  const int64_t count_ = code_.chain.shape.count();
  std::vector<TileReader>& readers_ = own_readers;
  std::vector<Line>& scratch_ = own_scratch;
};

// A mean starts as a sum.
const Op& combining(const Op& op) { return &op == &ops::mean ? ops::sum : op; }

Tensor reduce_rows(const Op& op, const Tensor& matrix, const Shape& shape) {
  return host_device().execute({op, {&matrix, 1}, Attrs{Dims{1}, false}},
                               only({matrix.dtype(), shape}))[0];
}

// Cuts rows where the reduction's own kernel does.
Tensor run_and_reduce(const Code& code) {
  const auto& [op, operand, length, shape] = *code.chain.reduction;
  const DType dtype = code.chain.dtype_of(operand);
  const RowsLoop reduce = loops_for(combining(*op), dtype).rows;
  const int64_t rows = shape.count(), chunks = ceil_div(length, kRowChunk);
  const int64_t rows_at_once = std::max<int64_t>(kRowChunk / length, 1);
  const Tensor partials = allocate({dtype, chunks == 1 ? shape : Shape{rows, chunks}});
  parallel_for(ceil_div(rows, rows_at_once) * chunks, 2, [&](int64_t begin, int64_t end) {
    Interpreter interpreter(code);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / chunks * rows_at_once, start = task % chunks * kRowChunk;
      const int64_t height = std::min(rows_at_once, rows - row);
      const int64_t width = std::min(kRowChunk, length - start), at = row * length + start;
      reduce(interpreter.run(at, at + height * width), height, width,
             host_data(partials) + (row * chunks + task % chunks) * itemsize(dtype));
    }
  });
  if (chunks == 1) return partials;
  return reduce_rows(combining(*op), partials, shape);
}

// The op's own kernel knows what to do about a total that overflows.
Tensor unfused_total(Chain chain, TensorSpan inputs) {
  const auto [op, operand, length, shape] = *std::exchange(chain.reduction, std::nullopt);
  chain.results = {operand};
  const Tensor elements = execute_chain(chain, inputs)[0];
  return reduce_rows(*op, elements.view({shape.count(), length}, {{length, 1}}), shape);
}

}  // namespace

bool can_chain(const Op& op, DType operand) {
  if (&op == &ops::astype) return true;
  const Loops& loops = loops_for(combining(op), operand);
  return loops.map || loops.columns;
}

Tensors execute_chain(const Chain& chain, TensorSpan inputs) {
  Code code = compile(chain, inputs);
  Tensors outputs;
  for (int result : chain.results) {
    outputs.push_back(allocate({chain.dtype_of(result), chain.shape}));
    code.instructions[result - inputs.size()].result = host_data(outputs.back());
  }
  const auto note_stream = [&](const Tensor& x) {
    if (x.count() >= kMinPrefetched && x.count() == chain.shape.count() && x.is_contiguous()) {
      code.streams.push_back({host_data(x), itemsize(x.dtype())});
    }
  };
  std::ranges::for_each(code.inputs, note_stream);
  std::ranges::for_each(outputs, note_stream);
  if (chain.reduction) {
    Tensor& reduced = outputs.emplace_back(run_and_reduce(code));
    const Op& op = *chain.reduction->op;
    if (&combining(op) == &ops::sum && is_inexact(reduced.dtype()) &&
        !divide_totals(reduced, &op == &ops::mean ? chain.reduction->length : 1)) {
      reduced = unfused_total(chain, inputs);
    }
  } else {
    parallel_for(chain.shape.count(), kGrain,
                 [&](int64_t begin, int64_t end) { Interpreter(code).run(begin, end); });
  }
  return outputs;
}

}  // namespace wb::cpu
