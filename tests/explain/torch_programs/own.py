"""Programs with no original: mistakes and fused ops that only PyTorch has."""

import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

import workbench as wb
from torch_programs import broken, healthy, refused


def step(compute_loss, optimizer=None):
    with wb.record() as recording:
        compute_loss().backward()
        if optimizer:
            optimizer.step()
    return recording


def mlp(*widths):
    first, hidden, last = widths
    return nn.Sequential(nn.Linear(first, hidden), nn.Tanh(), nn.Linear(hidden, last))


# Missing gradients


@broken("disconnected", op="no_grad", cause="stop_gradient")
def encoder_run_under_no_grad():
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Linear(4, 8), nn.Linear(8, 8)

        def forward(self, x):
            x = torch.tanh(self.first(x))  # <- here
            return self.second(x)

    model = nn.ModuleDict({"encoder": Encoder(), "head": nn.Linear(8, 1)})
    opt = torch.optim.SGD(model.parameters(), lr=0.1)
    with wb.record() as recording:
        with torch.no_grad():
            features = model.encoder(torch.randn(16, 4))
        model.head(features).square().mean().backward()
        opt.step()
    return recording


@broken("disconnected", op="no_grad", cause="stop_gradient")
def loss_from_a_function_that_was_written_to_evaluate():
    @torch.no_grad()
    def evaluate(prediction):
        return F.mse_loss(prediction, torch.ones(16, 1))  # <- here

    model = mlp(4, 8, 1)
    with refused(), wb.record() as recording:
        evaluate(model(torch.randn(16, 4))).backward()
    return recording


@broken("disconnected", op="no_grad", cause="stop_gradient")
def whole_step_under_inference_mode():
    model, x = mlp(4, 8, 1), torch.randn(16, 4)
    with refused(), wb.record() as recording:
        with torch.inference_mode():
            loss = model(x).square().mean()  # <- here
        loss.backward()
    return recording


@broken("disconnected", op=".data", cause="stop_gradient")
def weights_used_through_data():
    layer = nn.Linear(4, 1)
    with wb.record() as recording:
        weight = layer.weight.data  # <- here
        F.linear(torch.randn(16, 4), weight, layer.bias).square().mean().backward()
    return recording


@broken("disconnected", op="torch.tensor", cause="stop_gradient")
def loss_copied_to_make_it_require_grad():
    model = mlp(4, 8, 1)
    with wb.record() as recording:
        error = model(torch.randn(16, 4)).square().mean()
        loss = torch.tensor(error, requires_grad=True)  # <- here
        loss.backward()
    return recording


@broken("disconnected", op="max", cause="not_differentiable")
def loss_on_the_indices_of_max():
    model, labels = mlp(4, 8, 3), torch.randint(3, (16,))
    with refused(), wb.record() as recording:
        _, predicted = torch.max(model(torch.randn(16, 4)), 1)  # <- here
        F.mse_loss(predicted.float(), labels.float()).backward()
    return recording


@broken("disconnected", op="mul", cause="not_watched")
def scaled_weights_are_no_leaf():
    with wb.record() as recording:
        w = torch.randn(4, requires_grad=True) * 0.1  # <- here
        (torch.randn(16, 4) @ w).square().mean().backward()
        assert w.grad is None
    return recording


@broken("disconnected", cause="not_watched")
def whole_model_left_frozen():
    model = mlp(4, 8, 1).requires_grad_(False)
    with refused(), wb.record() as recording:
        model(torch.randn(16, 4)).square().mean().backward()
    return recording


@broken("disconnected", op="Scale", cause="not_differentiable")
def function_whose_backward_forgets_an_input():
    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x, factor):
            ctx.save_for_backward(factor)
            return x * factor

        @staticmethod
        def backward(ctx, gradient):
            return gradient * ctx.saved_tensors[0], None

    layer, factor = nn.Linear(4, 1), nn.Parameter(torch.tensor(2.0))
    opt = torch.optim.SGD([*layer.parameters(), factor], lr=0.1)
    with wb.record() as recording:
        y = Scale.apply(layer(torch.randn(16, 4)), factor)  # <- here
        y.square().mean().backward()
        opt.step()
    return recording


# NaN and infinity


@broken("nonfinite", op="Root")
def function_whose_backward_divides_by_zero():
    class Root(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(root := x.sqrt())
            return root

        @staticmethod
        def backward(ctx, gradient):
            return gradient / (2 * ctx.saved_tensors[0])

    x = torch.tensor([4.0, 0.0], requires_grad=True)
    return step(lambda: Root.apply(x).sum())  # <- here


@broken("nonfinite", op="cross_entropy")
def batch_whose_labels_are_all_ignored():
    model, labels = mlp(4, 8, 3), torch.full((16,), -100)
    return step(lambda: F.cross_entropy(model(torch.randn(16, 4)), labels))  # <- here


@broken("nonfinite", op="mse_loss")
def loss_over_a_selection_that_is_empty():
    model, x, y = mlp(4, 8, 1), torch.randn(16, 4), torch.rand(16, 1)
    return step(lambda: F.mse_loss(model(x)[y > 1], y[y > 1]))  # <- here


@broken("nonfinite", op="rsqrt", index=(1, 0))
def rms_norm_with_no_epsilon():
    x, gain = torch.tensor([[1.0, 2.0], [0.0, 0.0]]), torch.ones(2, requires_grad=True)
    with wb.record() as recording:
        scale = torch.rsqrt(x.pow(2).mean(-1, keepdim=True))  # <- here
        (gain * x * scale).sum().backward()
    return recording


@broken("nonfinite", op="layer_norm")
def layer_norm_with_no_epsilon():
    norm = nn.LayerNorm(4, eps=0.0)
    return step(lambda: norm(torch.ones(2, 4)).sum())  # <- here


@broken("nonfinite", op="logit", index=(1,))
def logit_of_a_certainty():
    p = torch.tensor([0.5, 1.0], requires_grad=True)
    return step(lambda: torch.logit(p).sum())  # <- here


@broken("nonfinite", op="batch_norm", index=(2,))
def running_variance_spoilt_by_an_earlier_batch():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)).eval()
    model[1].running_var[2] = math.nan
    with wb.record() as recording, torch.no_grad():
        model(torch.randn(16, 4))  # <- here
    return recording


@broken("nonfinite", op="linear", index=(1, 2))
def prediction_whose_nan_ends_in_an_argmax():
    model = mlp(4, 8, 3)
    model[0].weight.data[1, 2] = math.nan
    with wb.record() as recording, torch.inference_mode():
        model(torch.randn(4)).argmax().item()  # <- here
    return recording


@broken("nonfinite", op="log", index=(0,))
def ranking_of_scores_that_are_nan():
    with wb.record() as recording:
        scores = torch.tensor([-1.0, 2.0, 3.0]).log()  # <- here
        scores.topk(2).indices.tolist()
    return recording


@broken("nonfinite", op="embedding", index=(7, 1))
def nan_in_a_row_that_no_token_looks_up():
    embed = nn.Embedding(10, 2)
    embed.weight.data[7, 1] = math.nan
    return step(lambda: embed(torch.tensor([0, 3])).sum())  # <- here


@broken("nonfinite", op="multi_head_attention_forward")
def attention_module_over_a_sequence_that_is_all_padding():
    attention, x = nn.MultiheadAttention(8, 2, batch_first=True), torch.randn(2, 4, 8)
    padding = torch.arange(4) >= torch.tensor([[3], [0]])
    return step(lambda: attention(x, x, x, key_padding_mask=padding)[0].sum())  # <- here


@broken("nonfinite", op="log", index=(1,))
def nan_written_into_a_buffer_through_a_view():
    x = torch.tensor([1.0, -1.0], requires_grad=True)
    with wb.record() as recording:
        rows = torch.full((2, 2), math.nan)
        rows[0] = x.log()  # <- here
        rows[1] = x
        rows.sum().backward()
    return recording


@broken("nonfinite", op="sqrt", index=(1,))
def root_at_zero_of_a_value_with_other_uses():
    x = torch.tensor([1.0, 0.0], requires_grad=True)
    with wb.record() as recording:
        power = x.pow(2.5)
        root = x.sqrt()  # <- here
        (power + root + x / 3).sum().backward()
    return recording


@broken("nonfinite", op="addcdiv")
def adam_on_half_precision_weights():
    embed = nn.Embedding(4, 2, dtype=torch.float16)
    opt = torch.optim.Adam(embed.parameters())
    with wb.record() as recording:
        embed(torch.tensor([0, 1])).sum().backward()
        opt.step()  # <- here
    return recording


@broken("dead", op="relu")
def dead_layer_over_a_sequence_under_autocast():
    model = nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 1))
    model[0].bias.data[:60] = -9
    with wb.record() as recording:
        with torch.autocast("cpu"):
            y = model(torch.randn(4, 8, 8))  # <- here
        (y.float() - 1).square().mean().backward()
    return recording


@broken("vanishing", op="rnn_tanh")
def plain_recurrent_module_judged_by_its_last_step():
    rnn = nn.RNN(6, 8)
    return step(lambda: rnn(torch.randn(80, 4, 6))[0][-1].square().mean())  # <- here


# Healthy


@healthy
def frozen_backbone_under_a_new_head():
    model = nn.Sequential(mlp(4, 8, 8).requires_grad_(False), nn.Linear(8, 1))
    opt = torch.optim.Adam(model.parameters())
    return step(lambda: model(torch.randn(16, 4)).square().mean(), opt)


@healthy
def teacher_under_no_grad():
    teacher, student, x = mlp(4, 8, 3), mlp(4, 8, 3), torch.randn(16, 4)

    def loss():
        with torch.no_grad():
            goal = teacher(x).softmax(1)
        return F.kl_div(student(x).log_softmax(1), goal, reduction="batchmean")

    return step(loss, torch.optim.Adam(student.parameters()))


@healthy
def adversarial_step_with_detached_fakes():
    generator, critic, real = mlp(2, 8, 4), mlp(4, 8, 1), torch.randn(16, 4)
    generator_opt, critic_opt = (torch.optim.Adam(x.parameters()) for x in (generator, critic))
    ones, criterion = torch.ones(16, 1), nn.BCEWithLogitsLoss()
    with wb.record() as recording:
        fake = generator(torch.randn(16, 2))
        criterion(critic(real), ones).backward()
        criterion(critic(fake.detach()), 1 - ones).backward()
        critic_opt.step()
        criterion(critic(fake), ones).backward()
        generator_opt.step()
    return recording


@healthy
def truncated_backpropagation_through_fused_recurrent_layers():
    model = nn.ModuleList([nn.LSTM(3, 8, 2), nn.GRU(8, 8), nn.Linear(8, 3)])
    lstm, gru, head = model
    opt, state = torch.optim.RMSprop(model.parameters(), lr=1e-3), None
    with wb.record() as recording:
        for x in torch.randn(2, 12, 4, 3):
            opt.zero_grad()
            y, state = lstm(x, state)
            state = tuple(part.detach() for part in state)
            F.smooth_l1_loss(head(gru(y)[0]), x).backward()
            opt.step()
    return recording


@healthy
def gradient_normalised_by_a_hook():
    model, x = mlp(4, 8, 1), torch.randn(16, 4)

    def loss():
        h = model[0](x)
        h.register_hook(lambda g: g / g.norm())
        return model[1:](h).square().mean()

    return step(loss)


@healthy
def checkpointed_blocks():
    blocks, x = [mlp(4, 8, 4), mlp(4, 8, 4)], torch.randn(16, 4)

    def loss():
        h = checkpoint(blocks[0], x, use_reentrant=False)
        return checkpoint(blocks[1], h, use_reentrant=True).square().mean()

    return step(loss)


@healthy
def attention_module_that_returns_its_weights():
    attention, x = nn.MultiheadAttention(8, 2, batch_first=True), torch.randn(2, 4, 8)
    future = nn.Transformer.generate_square_subsequent_mask(4)
    return step(lambda: F.mse_loss(attention(x, x, x, attn_mask=future)[0], x))


@healthy
def model_that_is_built_and_trained_in_the_block():
    with wb.record() as recording:
        model = nn.Sequential(nn.Conv1d(2, 8, 3), nn.GroupNorm(2, 8), nn.SiLU(), nn.Dropout())
        opt = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, foreach=True)
        for x in torch.randn(3, 4, 2, 10):
            opt.zero_grad()
            (model(x) - 1).square().mean().backward()
            opt.step()
    return recording
