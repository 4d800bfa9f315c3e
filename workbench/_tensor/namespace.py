"""The array functions and dtypes, as `workbench` has them. Each is listed once, by importing it."""

from workbench._core import bfloat16 as bfloat16
from workbench._core import bool as bool
from workbench._core import complex64 as complex64
from workbench._core import complex128 as complex128
from workbench._core import float16 as float16
from workbench._core import float32 as float32
from workbench._core import float64 as float64
from workbench._core import int8 as int8
from workbench._core import int16 as int16
from workbench._core import int32 as int32
from workbench._core import int64 as int64
from workbench._core import uint8 as uint8
from workbench._core import uint16 as uint16
from workbench._core import uint32 as uint32
from workbench._core import uint64 as uint64
from workbench._tensor import ops as _ops
from workbench._tensor.array.arithmetic import allclose as allclose
from workbench._tensor.array.arithmetic import array_equal as array_equal
from workbench._tensor.array.arithmetic import clip as clip
from workbench._tensor.array.arithmetic import cumprod as cumprod
from workbench._tensor.array.arithmetic import cumsum as cumsum
from workbench._tensor.array.arithmetic import cumulative_prod as cumulative_prod
from workbench._tensor.array.arithmetic import cumulative_sum as cumulative_sum
from workbench._tensor.array.arithmetic import diff as diff
from workbench._tensor.array.arithmetic import isclose as isclose
from workbench._tensor.array.arithmetic import median as median
from workbench._tensor.array.arithmetic import nan_to_num as nan_to_num
from workbench._tensor.array.arithmetic import round as round
from workbench._tensor.array.creation import arange as arange
from workbench._tensor.array.creation import array as array
from workbench._tensor.array.creation import asarray as asarray
from workbench._tensor.array.creation import empty as empty
from workbench._tensor.array.creation import empty_like as empty_like
from workbench._tensor.array.creation import eye as eye
from workbench._tensor.array.creation import full as full
from workbench._tensor.array.creation import full_like as full_like
from workbench._tensor.array.creation import linspace as linspace
from workbench._tensor.array.creation import ones as ones
from workbench._tensor.array.creation import ones_like as ones_like
from workbench._tensor.array.creation import zeros as zeros
from workbench._tensor.array.creation import zeros_like as zeros_like
from workbench._tensor.array.dtypes import astype as astype
from workbench._tensor.array.dtypes import can_cast as can_cast
from workbench._tensor.array.dtypes import finfo as finfo
from workbench._tensor.array.dtypes import iinfo as iinfo
from workbench._tensor.array.dtypes import isdtype as isdtype
from workbench._tensor.array.dtypes import result_type as result_type
from workbench._tensor.array.einsum import einsum as einsum
from workbench._tensor.array.exchange import from_dlpack as from_dlpack
from workbench._tensor.array.manipulation import broadcast_arrays as broadcast_arrays
from workbench._tensor.array.manipulation import broadcast_shapes as broadcast_shapes
from workbench._tensor.array.manipulation import concat as concat
from workbench._tensor.array.manipulation import diag as diag
from workbench._tensor.array.manipulation import diagonal as diagonal
from workbench._tensor.array.manipulation import flatten as flatten
from workbench._tensor.array.manipulation import flip as flip
from workbench._tensor.array.manipulation import hstack as hstack
from workbench._tensor.array.manipulation import meshgrid as meshgrid
from workbench._tensor.array.manipulation import moveaxis as moveaxis
from workbench._tensor.array.manipulation import pad as pad
from workbench._tensor.array.manipulation import repeat as repeat
from workbench._tensor.array.manipulation import reshape as reshape
from workbench._tensor.array.manipulation import roll as roll
from workbench._tensor.array.manipulation import split as split
from workbench._tensor.array.manipulation import swapaxes as swapaxes
from workbench._tensor.array.manipulation import tile as tile
from workbench._tensor.array.manipulation import transpose as transpose
from workbench._tensor.array.manipulation import tril as tril
from workbench._tensor.array.manipulation import triu as triu
from workbench._tensor.array.manipulation import vstack as vstack
from workbench._tensor.array.products import dot as dot
from workbench._tensor.array.products import outer as outer
from workbench._tensor.array.products import tensordot as tensordot
from workbench._tensor.array.products import trace as trace
from workbench._tensor.array.products import vecdot as vecdot
from workbench._tensor.array.pytorch import amax as amax
from workbench._tensor.array.pytorch import amin as amin
from workbench._tensor.array.searching import argsort as argsort
from workbench._tensor.array.searching import count_nonzero as count_nonzero
from workbench._tensor.array.searching import isin as isin
from workbench._tensor.array.searching import scatter_add as scatter_add
from workbench._tensor.array.searching import searchsorted as searchsorted
from workbench._tensor.array.searching import sort as sort
from workbench._tensor.array.searching import top_k as top_k
from workbench._tensor.array.searching import unique_all as unique_all
from workbench._tensor.array.searching import unique_counts as unique_counts
from workbench._tensor.array.searching import unique_inverse as unique_inverse
from workbench._tensor.array.searching import unique_values as unique_values
from workbench._tensor.ops import *  # noqa: F403

# The names that NumPy and PyTorch users type, for functions that we have under another.
absolute, mod, power = _ops.abs, _ops.remainder, _ops.pow
arccos, arcsin, arctan, arctan2 = _ops.acos, _ops.asin, _ops.atan, _ops.atan2
arccosh, arcsinh, arctanh = _ops.acosh, _ops.asinh, _ops.atanh
cat = concatenate = concat
clamp = clip
ravel = flatten
tensor = array
topk = top_k
unique = unique_values
unsqueeze = _ops.expand_dims
