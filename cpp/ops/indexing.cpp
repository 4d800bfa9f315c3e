// NumPy's indexing with index tensors and masks, composed from the primitives of slicing.cpp.
#include "ops/ops.h"

namespace wb::ops {
namespace {

using enum KeyItem::Kind;

// A key in two steps: a slice that leaves the indexed axes whole, then a gather over those axes.
class SplitKey {
 public:
  SplitKey(const Key& key, TensorSpan arrays, const Shape& shape) : shape_(shape) {
    if (std::ranges::count(key, array, &KeyItem::kind) != std::ssize(arrays)) {
      fail(ErrorKind::value, "the key must have a place for each of ", arrays.size(), " indices");
    }
    int used = 0;
    for (const KeyItem& item : key) used += item.kind == range || item.kind == integer;
    for (const Tensor& index : arrays) used += is_mask(index) ? index.rank() : 1;
    const int left_over = axes_left_over(key, used, shape);

    const Tensor* next_array = arrays.data();
    bool after_gap = false;
    for (const KeyItem& item : key) {
      if (item.kind != array && item.kind != integer) {
        const int width = item.kind == ellipsis ? left_over : 1;
        for (int i = 0; i < width; ++i) advance(item.kind == ellipsis ? KeyItem() : item);
        after_gap = !indices.empty();
        continue;
      }
      // NumPy puts the gathered axes where the indices stood, or first if they stood apart.
      if (indices.empty()) position_ = static_cast<int>(basic_.size());
      if (after_gap) position_ = 0;
      if (item.kind == integer) {
        const int64_t index = *item.start, size = shape[source_axis_];
        if (index < -size || index >= size) index_out_of_range(index, size);
        add_index(full(Shape(), index, DType::int64));
      } else if (const Tensor& index = *next_array++; is_mask(index)) {
        add_mask(index);
      } else {
        add_index(index);
      }
    }
  }

  Tensor sliced(const Tensor& x) const { return is_whole() ? x : slice(x, basic_); }
  Tensor unsliced(const Tensor& x, const Tensor& part) const {
    return is_whole() ? part : slice_update(x, part, basic_);
  }

  // The permutation that brings the indexed axes of the slice to the front.
  Dims indexed_first(int sliced_rank) const { return axes_first(sliced_rank, indexed_); }

  // The permutation from the axes of the result to those of a gather.
  Dims gathered_first(int sliced_rank) const {
    const int gathered = std::ranges::max(indices, {}, &Tensor::rank).rank();
    const int rank = sliced_rank - static_cast<int>(indices.size()) + gathered;
    check_limits(Shape(rank, 1));
    AxisSet axes;
    for (int i = 0; i < gathered; ++i) axes[position_ + i] = true;
    return axes_first(rank, axes);
  }

  Tensors indices;

 private:
  static bool is_mask(const Tensor& index) { return index.dtype() == DType::boolean; }

  bool is_whole() const {
    return std::ranges::all_of(basic_, [](const KeyItem& item) {
      return item.kind == range && !item.start && !item.stop && item.step == 1;
    });
  }

  // Every item of the slice makes exactly one axis.
  void advance(const KeyItem& item) {
    basic_.push_back(item);
    check_limits(Shape(basic_.size(), 1));
    source_axis_ += item.kind != new_axis;
  }

  void add_index(const Tensor& index, const KeyItem& item = {}) {
    advance(item);
    indexed_[basic_.size() - 1] = true;
    indices.push_back(index);
  }

  void add_mask(const Tensor& mask) {
    if (mask.rank() == 0) return add_index(nonzero(reshape(mask, Dims{1})), {.kind = new_axis});
    const auto fits = [](int64_t size, int64_t axis) { return size == axis || size == 0; };
    if (!std::equal(mask.shape().begin(), mask.shape().end(), shape_.begin() + source_axis_,
                    fits)) {
      fail(ErrorKind::index, "a mask of shape ", mask.shape(), " does not match ", shape_,
           " from axis ", source_axis_);
    }
    for (const Tensor& index : wb::apply(nonzero, {&mask, 1})) add_index(index);
  }

  const Shape& shape_;
  Key basic_;
  AxisSet indexed_;
  int source_axis_ = 0, position_ = 0;
};

Tensor read_at(const Call& call) {
  const Tensor& x = call.inputs[0];
  const SplitKey key(call.attrs[0].key(), call.inputs.subspan(1), x.shape());
  const Tensor part = key.sliced(x);
  const Tensor gathered = gather(permuted(part, key.indexed_first(part.rank())), key.indices, true);
  return permuted(gathered, inverse_permutation(key.gathered_first(part.rank())));
}

Tensor write_at(const Call& call) {
  const Tensor& x = call.inputs[0];
  const SplitKey key(call.attrs[0].key(), call.inputs.subspan(2), x.shape());
  const Tensor part = key.sliced(x);
  Tensor values = call.inputs[1];
  if (const Dims order = key.gathered_first(part.rank()); !std::ranges::is_sorted(order)) {
    Shape padded = values.shape();
    while (padded.size() < order.size()) padded.insert(0, 1);
    // Too many axes are left for scatter to refuse, in its clearer words.
    if (padded.size() == order.size()) values = permute_dims(reshaped(values, padded), order);
  }
  const Dims order = key.indexed_first(part.rank());
  const Tensor written = scatter(permuted(part, order), values, key.indices, true);
  return key.unsliced(x, permuted(written, inverse_permutation(order)));
}

const Operand kArrays{"indices", Operand::Role::as_given, true};
const Operand kIndices{"indices", Operand::Role::index};

}  // namespace

const Op& getitem = define({
    .name = "getitem",
    .home = Home::internal,
    .doc = "The elements that a key with index tensors or masks selects.",
    .formula = "x[key]",
    .operands = {{"x"}, kArrays},
    .attributes = {{"key", Attribute::Kind::key}},
    .compose = read_at,
});

const Op& setitem = define({
    .name = "setitem",
    .home = Home::internal,
    .doc = "`x` with the elements that `getitem` would select replaced.",
    .formula = "x[key] = values",
    .operands = {{"x"}, {"values"}, kArrays},
    .attributes = {{"key", Attribute::Kind::key}},
    .compose = write_at,
});

const Op& take = define({
    .name = "take",
    .doc = "The slices at the given positions along an axis. With no axis, `x` is flattened.",
    .formula = "x[..., indices, ...]",
    .operands = {{"x"}, kIndices},
    .attributes = {{"axis", Attribute::Kind::integer, None()}},
    .compose =
        [](const Call& call) {
          const Attr& axis = call.attrs[0];
          const Tensor& given = call.inputs[0];
          const Tensor x = axis.is_none() ? reshaped(given, {given.count()}) : given;
          Key key(axis.is_none() ? 0 : normalize_axis(axis.integer(), x.rank()));
          key.push_back({.kind = array});
          return getitem(x, call.inputs[1], key);
        },
});

const Op& take_along_axis = define({
    .name = "take_along_axis",
    .doc = "From each line along an axis, the elements at that line's own indices.",
    .formula = "x[i, indices[i, j]]",
    .operands = {{"x"}, kIndices},
    .attributes = {{"axis", Attribute::Kind::integer, -1}},
    .compose =
        [](const Call& call) {
          const Tensor &x = call.inputs[0], &given = call.inputs[1];
          const int chosen = normalize_axis(call.attrs[0].integer(), x.rank());
          if (given.rank() != x.rank()) {
            fail(ErrorKind::value, "indices of shape ", given.shape(),
                 " must have as many axes as ", x.shape());
          }
          Tensors indices;
          for (int axis = 0; axis < x.rank(); ++axis) {
            Shape line(x.rank(), 1);
            line[axis] = x.shape()[axis];
            indices.push_back(axis == chosen ? given : arange(line, 0, 1, DType::int64));
          }
          return gather(x, indices, true);
        },
});

}  // namespace wb::ops
