"""Neural networks: functions, and modules that keep their variables."""

from workbench._base import exports as _exports
from workbench.nn._activations import elu as elu
from workbench.nn._activations import gelu as gelu
from workbench.nn._activations import glu as glu
from workbench.nn._activations import hardsigmoid as hardsigmoid
from workbench.nn._activations import hardswish as hardswish
from workbench.nn._activations import hardtanh as hardtanh
from workbench.nn._activations import leaky_relu as leaky_relu
from workbench.nn._activations import mish as mish
from workbench.nn._activations import relu6 as relu6
from workbench.nn._activations import selu as selu
from workbench.nn._activations import tanh as tanh
from workbench.nn._attention import scaled_dot_product_attention as scaled_dot_product_attention
from workbench.nn._classification import cross_entropy as cross_entropy
from workbench.nn._classification import nll_loss as nll_loss
from workbench.nn._classification import one_hot as one_hot
from workbench.nn._containers import ModuleList as ModuleList
from workbench.nn._containers import Sequential as Sequential
from workbench.nn._convolution import conv1d as conv1d
from workbench.nn._convolution import conv2d as conv2d
from workbench.nn._dense import dropout as dropout
from workbench.nn._dense import embedding as embedding
from workbench.nn._dense import linear as linear
from workbench.nn._layers import Conv1d as Conv1d
from workbench.nn._layers import Conv2d as Conv2d
from workbench.nn._layers import Embedding as Embedding
from workbench.nn._layers import Linear as Linear
from workbench.nn._losses import binary_cross_entropy as binary_cross_entropy
from workbench.nn._losses import (
    binary_cross_entropy_with_logits as binary_cross_entropy_with_logits,
)
from workbench.nn._losses import huber_loss as huber_loss
from workbench.nn._losses import kl_div as kl_div
from workbench.nn._losses import l1_loss as l1_loss
from workbench.nn._losses import mse_loss as mse_loss
from workbench.nn._losses import smooth_l1_loss as smooth_l1_loss
from workbench.nn._module import Module as Module
from workbench.nn._norm_layers import BatchNorm1d as BatchNorm1d
from workbench.nn._norm_layers import BatchNorm2d as BatchNorm2d
from workbench.nn._norm_layers import LayerNorm as LayerNorm
from workbench.nn._norm_layers import RMSNorm as RMSNorm
from workbench.nn._norms import batch_norm as batch_norm
from workbench.nn._norms import layer_norm as layer_norm
from workbench.nn._norms import rms_norm as rms_norm
from workbench.nn._ops import *
from workbench.nn._plain_layers import ELU as ELU
from workbench.nn._plain_layers import GELU as GELU
from workbench.nn._plain_layers import SELU as SELU
from workbench.nn._plain_layers import AdaptiveAvgPool2d as AdaptiveAvgPool2d
from workbench.nn._plain_layers import AvgPool1d as AvgPool1d
from workbench.nn._plain_layers import AvgPool2d as AvgPool2d
from workbench.nn._plain_layers import Dropout as Dropout
from workbench.nn._plain_layers import Flatten as Flatten
from workbench.nn._plain_layers import Hardsigmoid as Hardsigmoid
from workbench.nn._plain_layers import Hardswish as Hardswish
from workbench.nn._plain_layers import Identity as Identity
from workbench.nn._plain_layers import LeakyReLU as LeakyReLU
from workbench.nn._plain_layers import LogSoftmax as LogSoftmax
from workbench.nn._plain_layers import MaxPool1d as MaxPool1d
from workbench.nn._plain_layers import MaxPool2d as MaxPool2d
from workbench.nn._plain_layers import Mish as Mish
from workbench.nn._plain_layers import ReLU as ReLU
from workbench.nn._plain_layers import ReLU6 as ReLU6
from workbench.nn._plain_layers import Sigmoid as Sigmoid
from workbench.nn._plain_layers import SiLU as SiLU
from workbench.nn._plain_layers import Softmax as Softmax
from workbench.nn._plain_layers import Softplus as Softplus
from workbench.nn._plain_layers import Tanh as Tanh
from workbench.nn._pooling import adaptive_avg_pool2d as adaptive_avg_pool2d
from workbench.nn._pooling import avg_pool1d as avg_pool1d
from workbench.nn._pooling import avg_pool2d as avg_pool2d
from workbench.nn._pooling import max_pool1d as max_pool1d
from workbench.nn._pooling import max_pool2d as max_pool2d
from workbench.nn._transformer import MultiheadAttention as MultiheadAttention
from workbench.nn._transformer import TransformerEncoderLayer as TransformerEncoderLayer

_exports.publish(globals())
