"""The weights that we compute for a fused attention op are those that PyTorch used."""

import pytest

import workbench as wb
from workbench._analysis.attention import attention_weights, has_attention_weights

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


def only_weights(rec):
    [node] = [x.index for x in rec.nodes if has_attention_weights(rec, x.index)]
    return torch.tensor(attention_weights(rec, node).astype(wb.float32).numpy())


def padding():
    return torch.arange(5) >= torch.tensor([[5], [3]])


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize(
    ("key_heads", "options"),
    [
        (4, {}),
        (4, {"is_causal": True, "scale": 0.9}),
        (4, {"attn_mask": torch.arange(35).reshape(5, 7) % 3 > 0}),
        (4, {"attn_mask": torch.arange(5)[:, None].expand(5, 7) > 0}),
        (4, {"attn_mask": torch.linspace(-3, 3, 35).reshape(1, 1, 5, 7)}),
        (2, {"enable_gqa": True}),
    ],
)
def test_they_mix_the_values_into_the_result(mode, key_heads, options):
    torch.manual_seed(0)
    query, key = torch.randn(2, 4, 5, 7), torch.randn(2, key_heads, 7, 7)
    identity = torch.eye(7).expand_as(key).contiguous()  # So the result is the weights.
    with mode(), wb.record() as rec:
        result = F.scaled_dot_product_attention(query, key, identity, **options)
    torch.testing.assert_close(only_weights(rec), result)


@pytest.mark.parametrize(
    "masks",
    [{}, {"key_padding_mask": padding()}, {"attn_mask": torch.ones(5, 5).triu(1).bool()}],
)
@pytest.mark.parametrize("norm_first", [None, False, True])
def test_the_layers_that_are_one_op_in_inference(masks, norm_first):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, batch_first=True, norm_first=bool(norm_first)).eval()
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.5)
    x = torch.randn(2, 5, 8)
    with torch.no_grad(), wb.record() as rec:
        if norm_first is None:
            layer.self_attn(x, x, x, need_weights=False, **masks)
        else:
            layer(x, masks.get("attn_mask"), masks.get("key_padding_mask"))
    x = layer.norm1(x) if norm_first else x
    _, expected = layer.self_attn(x, x, x, average_attn_weights=False, **masks)
    torch.testing.assert_close(only_weights(rec), expected)


def test_there_are_none_without_the_operands():
    x = torch.ones(1, 2, 3, 4)
    with wb.record(budget=0) as rec:
        F.scaled_dot_product_attention(x, x, x)
    assert [attention_weights(rec, node.index) for node in rec.nodes] == [None] * len(rec.nodes)
