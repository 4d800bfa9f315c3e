// Reads a transposed value block by block, since a row-major walk would miss the cache each time.
#pragma once

#include <cstdlib>
#include <cstring>

#include "core/parallel.h"
#include "devices/cpu/traversal/copy.h"
#include "devices/cpu/traversal/prefetch.h"
#include "devices/walk.h"

namespace wb::cpu {

// Below this a line of the source is too near the next for their order to matter.
inline constexpr int64_t kMinLine = 16;

// Operand 0 is the target, and 1 the source.
inline bool transposes(const Walk<2>& walk) {
  const auto& axes = walk.axes();
  return axes.size() > 1 && std::abs(axes[0].steps[1]) >= kMinLine && axes[1].steps[1] == 1 &&
         axes[0].size >= kMinLine;
}

// A piece of a matrix on its way from columns to rows. Going through it lets both sides be walked
// in runs of whole cache lines, whatever their strides.
template <class T>
class BlockedTranspose {
 public:
  static constexpr int64_t kRows = 256 / sizeof(T), kColumns = 256;

  void load(const T* from, int64_t step, int64_t rows, int64_t columns) {
    int64_t column = 0;
    for (; column + 4 <= columns; column += 4, from += 4 * step) {
      // No processor foresees such strides.
      for (int64_t next = 8; next < 12 && column + next < columns; ++next) {
        prefetch(from + next * step, rows * sizeof(T));
      }
      int64_t row = 0;
      for (; row + 4 <= rows; row += 4) transpose_square(from + row, step, row, column);
      for (; row < rows; ++row) copy_run(&cells_[row][column], 1, from + row, step, 4);
    }
    for (; column < columns; ++column, from += step) {
      for (int64_t row = 0; row < rows; ++row) cells_[row][column] = from[row];
    }
  }

  void store(T* to, int64_t down, int64_t across, int64_t rows, int64_t columns) const {
    for (int64_t row = 0; row < rows; ++row, to += down) {
      if (across == 1 && row + 4 < rows) prefetch(to + 4 * down, columns * sizeof(T));
      copy_run(to, across, cells_[row], 1, columns);
    }
  }

  const T* row(int64_t index) const { return cells_[index]; }

 private:
  static constexpr int64_t kLine = kCacheLine / sizeof(T);

  void transpose_square(const T* from, int64_t step, int64_t row, int64_t column) {
    if constexpr (sizeof(T) == 4) {
      typedef uint32_t Four __attribute__((vector_size(16)));
      Four lines[4];
      for (int i = 0; i < 4; ++i) std::memcpy(&lines[i], from + i * step, sizeof(Four));
      // Interleaving the two halves, twice over, is a transposition.
      for (int round = 0; round < 2; ++round) {
        const auto [a, b, c, d] = lines;
        lines[0] = __builtin_shufflevector(a, c, 0, 4, 1, 5);
        lines[1] = __builtin_shufflevector(a, c, 2, 6, 3, 7);
        lines[2] = __builtin_shufflevector(b, d, 0, 4, 1, 5);
        lines[3] = __builtin_shufflevector(b, d, 2, 6, 3, 7);
      }
      for (int i = 0; i < 4; ++i) std::memcpy(&cells_[row + i][column], &lines[i], sizeof(Four));
    } else {
      for (int i = 0; i < 4; ++i) copy_run(&cells_[row + i][column], 1, from + i, step, 4);
    }
  }

  // Padded, or the rows would compete for a few sets of the cache.
  alignas(64) T cells_[kRows][kColumns + kLine];
};

// Calls `body(block, offset, height, width)` for each block of the source, in parallel. `offset` is
// that of the block's corner in the target.
template <class T, class Body>
void for_transposed_blocks(const T* from, const Walk<2>& walk, int64_t count, const Body& body) {
  constexpr int64_t kRows = BlockedTranspose<T>::kRows, kColumns = BlockedTranspose<T>::kColumns;
  const int64_t columns = walk.axes()[0].size, rows = walk.axes()[1].size;
  const int64_t bands = ceil_div(rows, kRows), blocks = ceil_div(columns, kColumns);
  const int64_t cost = std::min(rows, kRows) * std::min(columns, kColumns);
  const auto transpose_blocks = [&](int64_t begin, int64_t end) {
    BlockedTranspose<T> block;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t band = task / blocks, row = band % bands * kRows;
      const int64_t column = task % blocks * kColumns;
      const int64_t height = std::min(kRows, rows - row),
                    width = std::min(kColumns, columns - column);
      const int64_t corner = (band / bands * rows + row) * columns + column;
      walk.runs(corner, corner + 1, [&](const auto& offsets, int64_t) {
        block.load(from + offsets[1], walk.step(1), height, width);
        body(std::as_const(block), offsets[0], height, width);
      });
    }
  };
  parallel_for(count / (rows * columns) * bands * blocks, grain_for(cost), transpose_blocks);
}

}  // namespace wb::cpu
