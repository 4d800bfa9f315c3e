import math
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

import workbench as wb
from torch_programs import ported


def train(parameters, compute_loss, steps=3, lr=1e-2):
    opt = torch.optim.Adam(parameters, lr=lr)
    for step in range(1, steps + 1):
        with wb.record() if step == steps else nullcontext() as recording:
            opt.zero_grad()
            compute_loss().backward()
            opt.step()
    return recording


def blobs(count=48, features=6, classes=3, spread=1.0):
    labels = torch.arange(count) % classes
    centres = 2 * torch.randn(classes, features)
    return centres[labels] + spread * torch.randn(count, features), labels


def mlp(*widths, activation=nn.ReLU):
    layers = []
    for n_in, n_out in pairwise(widths):
        layers += [nn.Linear(n_in, n_out), activation()]
    return nn.Sequential(*layers[:-1])


# Dense and convolutional networks


@ported
def multilayer_perceptron():
    x, labels = blobs()
    model = mlp(6, 32, 32, 3)
    return train(model.parameters(), lambda: F.cross_entropy(model(x), labels), steps=10)


@ported
def convolutions_with_batch_norm_and_pooling():
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
        *(nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(8 * 3 * 3, 4)),
    )
    images, labels = torch.rand(8, 1, 12, 12), torch.randint(4, (8,))
    return train(model.parameters(), lambda: F.cross_entropy(model(images), labels))


@ported
def half_inactive_relus():
    weights = [nn.Parameter((2 / 48) ** 0.5 * torch.randn(48, 48)) for _ in range(6)]
    h = torch.randn(32, 48)
    with wb.record() as recording:
        for w in weights:
            h = F.relu(h @ w)
        loss = F.mse_loss(h.mean(dim=1), torch.ones(32))
        loss.backward()
    return recording


@ported
def batch_of_one():
    x, labels = blobs()
    model = mlp(6, 16, 16, 3)
    return train(model.parameters(), lambda: F.cross_entropy(model(x[:1]), labels[:1]), steps=1)


@ported
def deep_residual_network():
    class Block(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.norm, self.body = nn.LayerNorm(width), mlp(width, 2 * width, width)

        def forward(self, x):
            return x + self.body(self.norm(x))

    x, labels = blobs()
    model = nn.Sequential(nn.Linear(6, 16), *[Block(16) for _ in range(30)], nn.Linear(16, 3))
    return train(model.parameters(), lambda: F.cross_entropy(model(x), labels), 2, lr=1e-3)


@ported
def shallow_sigmoid_network_learning_xor():
    x = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    y = torch.tensor([[0.0], [1.0], [1.0], [0.0]])
    model = nn.Sequential(nn.Linear(2, 8), nn.Sigmoid(), nn.Linear(8, 1), nn.Sigmoid())
    return train(model.parameters(), lambda: F.mse_loss(model(x), y), steps=60, lr=0.05)


@ported
def heavy_dropout():
    x, labels = blobs()
    model = nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Dropout(0.8), nn.Linear(64, 3))
    return train(model.parameters(), lambda: F.cross_entropy(model(x), labels))


@ported
def last_layer_that_starts_at_zero():
    x, labels = blobs()
    body, head = mlp(6, 16, 16, activation=nn.Tanh), nn.Linear(16, 3)
    nn.init.zeros_(head.weight)
    parameters = [*body.parameters(), *head.parameters()]
    return train(parameters, lambda: F.cross_entropy(head(body(x)), labels), steps=1)


@ported
def embeddings_with_unused_rows():
    embed, head = nn.Embedding(500, 8, padding_idx=0), nn.Linear(8, 2)
    tokens = torch.tensor([[5, 17, 0, 0], [230, 5, 41, 0], [7, 8, 9, 499]])

    def loss():
        return F.cross_entropy(head(embed(tokens).mean(dim=1)), torch.tensor([0, 1, 1]))

    return train([*embed.parameters(), *head.parameters()], loss)


# Attention


@ported
def transformer_with_causal_and_padding_masks():
    embed, head = nn.Embedding(20, 16), nn.Linear(16, 20)
    blocks = [nn.TransformerEncoderLayer(16, 2, 32, batch_first=True) for _ in range(2)]
    padding = torch.arange(8) >= torch.tensor([8, 5, 3, 6])[:, None]
    tokens = torch.where(padding, 0, torch.randint(1, 20, (4, 8)))
    future = torch.ones(8, 8, dtype=torch.bool).triu(1)

    def loss():
        h = embed(tokens)
        for block in blocks:
            h = block(h, future, src_key_padding_mask=padding, is_causal=True)
        logits = head(h[:, :-1]).reshape(-1, 20)
        return F.cross_entropy(logits, tokens[:, 1:].reshape(-1), ignore_index=0)

    return train(nn.ModuleList([embed, *blocks, head]).parameters(), loss)


@ported
def hand_written_attention_with_an_infinite_mask():
    x, project = torch.randn(2, 6, 8), nn.Linear(8, 24)

    def loss():
        q, k, v = project(x).chunk(3, dim=-1)
        scores = q @ k.transpose(1, 2) / math.sqrt(8)
        scores = scores + torch.triu(torch.full((6, 6), -math.inf), diagonal=1)
        return F.mse_loss(F.softmax(scores, dim=-1) @ v, x)

    return train(project.parameters(), loss)


@ported
def hand_written_attention_with_a_large_negative_mask():
    x, project = torch.randn(4, 10, 8), nn.Linear(8, 24)
    padding = torch.arange(10) >= torch.tensor([10, 2, 1, 3])[:, None]

    def loss():
        q, k, v = project(x).chunk(3, dim=-1)
        scores = torch.einsum("bqd,bkd->bqk", q, k) / math.sqrt(8)
        weights = F.softmax(scores.masked_fill(padding[:, None, :], -1e9), dim=-1)
        return F.mse_loss(weights @ v, x)

    return train(project.parameters(), loss)


@ported
def mask_made_as_the_log_of_zeros_and_ones():
    x, labels = blobs()
    model = nn.Linear(6, 5)
    allowed = torch.tensor([1.0, 1.0, 1.0, 0.0, 0.0])
    return train(model.parameters(), lambda: F.cross_entropy(model(x) + torch.log(allowed), labels))


@ported
def library_attention_with_a_query_that_may_look_nowhere():
    x, project = torch.randn(1, 5, 8), nn.Linear(8, 24)
    earlier = torch.tril(torch.ones(5, 5), diagonal=-1) > 0

    def loss():
        q, k, v = project(x).chunk(3, dim=-1)
        return F.mse_loss(F.scaled_dot_product_attention(q, k, v, attn_mask=earlier), x)

    return train(project.parameters(), loss)


@ported
def maximum_over_tokens_with_padding_at_minus_infinity():
    x, encode = torch.randn(3, 5, 4), nn.Linear(4, 6)
    real = (torch.arange(5) < torch.tensor([5, 2, 3])[:, None])[..., None]

    def loss():
        return F.mse_loss(
            torch.where(real, encode(x), -math.inf).max(dim=1).values, torch.ones(3, 6)
        )

    return train(encode.parameters(), loss)


# Recurrent networks


@ported
def plain_recurrent_network():
    read, carry, head = nn.Linear(3, 16), nn.Linear(16, 16), nn.Linear(16, 3)
    sequence = torch.randn(21, 8, 3)

    def loss():
        h, total = torch.zeros(8, 16), 0.0
        for t in range(20):
            h = torch.tanh(read(sequence[t]) + carry(h))
            total = total + F.mse_loss(head(h), sequence[t + 1])
        return total / 20

    return train(nn.ModuleList([read, carry, head]).parameters(), loss)


@ported
def long_short_term_memory():
    gates, head = nn.Linear(3 + 12, 4 * 12), nn.Linear(12, 2)
    sequence, labels = torch.randn(60, 8, 3), torch.randint(2, (8,))

    def loss():
        h = c = torch.zeros(8, 12)
        for x in sequence:
            i, f, g, o = gates(torch.cat([x, h], dim=1)).chunk(4, dim=1)
            c = torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)
            h = torch.sigmoid(o) * torch.tanh(c)
        return F.cross_entropy(head(h), labels)

    return train([*gates.parameters(), *head.parameters()], loss)


@ported
def gated_recurrent_unit():
    class GRU(nn.Module):
        def __init__(self, inputs, width):
            super().__init__()
            self.update, self.reset, self.new = (nn.Linear(inputs + width, width) for _ in range(3))

        def forward(self, x, h):
            both = torch.cat([x, h], dim=1)
            z, r = torch.sigmoid(self.update(both)), torch.sigmoid(self.reset(both))
            return z * h + (1 - z) * torch.tanh(self.new(torch.cat([x, r * h], dim=1)))

    cell, sequence = GRU(2, 10), torch.randn(15, 8, 2)

    def loss():
        h = torch.zeros(8, 10)
        for x in sequence:
            h = cell(x, h)
        return F.mse_loss(h.sum(dim=1), sequence.mean(dim=(0, 2)))

    return train(cell.parameters(), loss)


# Small and large gradients that are as they should be


@ported
def converged_regression():
    x = torch.randn(40, 3)
    y = x @ torch.tensor([1.1, -2.3, 0.7]) + 0.3
    w, b = torch.zeros(3, requires_grad=True), torch.tensor(0.0, requires_grad=True)
    opt = torch.optim.SGD([w, b], lr=0.1)
    for _ in range(150):
        with wb.record() as recording:
            loss = ((x @ w + b - y) ** 2).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def converged_classifier():
    x, labels = blobs(spread=0.3)
    model = mlp(6, 16, 3, activation=nn.GELU)
    return train(model.parameters(), lambda: F.cross_entropy(model(x), labels), 100, lr=0.05)


@ported
def exactly_at_the_minimum():
    w = torch.tensor([1.0, -2.0], requires_grad=True)
    with wb.record() as recording:
        loss = ((w - torch.tensor([1.0, -2.0])) ** 2).sum()
        loss.backward()
    return recording


@ported
def confident_and_right_with_a_sigmoid_output():
    x, labels = blobs(classes=2, spread=0.3)
    y = labels.float()[:, None]
    model = nn.Sequential(nn.Linear(6, 1), nn.Sigmoid())
    return train(model.parameters(), lambda: F.binary_cross_entropy(model(x), y), 80, lr=0.2)


@ported
def hinge_loss_with_most_margins_met():
    x, labels = blobs(count=96, classes=2, spread=2.0)
    y = 2.0 * labels.float() - 1
    w = torch.zeros(6, requires_grad=True)
    return train([w], lambda: F.relu(1 - y * (x @ w)).mean() + 0.01 * (w @ w), 30, lr=0.05)


@ported
def unscaled_but_finite_data():
    area = torch.empty(30, 1).uniform_(500, 4000)
    price = 210 * area + 30000
    model = nn.Linear(1, 1)
    return train(model.parameters(), lambda: F.mse_loss(model(area), price))


@ported
def regulariser_with_a_tiny_coefficient():
    x, labels = blobs()
    model = mlp(6, 16, 3)

    def loss():
        decay = sum((p**2).sum() for p in model.parameters())
        return F.cross_entropy(model(x), labels) + 1e-8 * decay

    return train(model.parameters(), loss)


@ported
def mean_over_a_great_many_pixels():
    image = torch.rand(512, 512)
    canvas = torch.zeros(512, 512, requires_grad=True)
    return train([canvas], lambda: ((torch.sigmoid(canvas) - image) ** 2).mean(), steps=1)


@ported
def half_precision_within_range():
    x, labels = blobs()
    model = nn.Sequential(
        nn.Linear(6, 16, dtype=torch.float16), nn.ReLU(), nn.Linear(16, 3, dtype=torch.float16)
    )
    with wb.record() as recording:
        logits = model(x.half()).float()
        scaled_loss = 1024 * F.cross_entropy(logits, labels)
        scaled_loss.backward()
    return recording


@ported
def tanh_units_driven_to_their_ends_by_noisy_labels():
    x = torch.randn(128, 2)
    labels = (x[:, 0] * x[:, 1] + 0.3 * torch.randn(128) > 0).long()
    model = mlp(2, 16, 16, 2, activation=nn.Tanh)
    return train(model.parameters(), lambda: F.cross_entropy(model(x), labels), 300, lr=0.05)


@ported
def hinge_loss_with_every_margin_met():
    x, w = torch.tensor([[1.0, 2.0], [2.0, 1.0]]), torch.tensor([3.0, 3.0], requires_grad=True)
    return train([w], lambda: F.relu(1 - x @ w).mean(), steps=1)


@ported
def larger_of_two_variables():
    a, b = torch.tensor(1.0, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    return train([a, b], lambda: torch.maximum(a, b), steps=1)


@ported
def formula_with_large_factors():
    years = torch.tensor(3.0, requires_grad=True)
    return train([years], lambda: years * 365 * 24 * 60 * 60, steps=1)


@ported
def running_mean_that_forgets_on_purpose():
    level = torch.tensor(1.0, requires_grad=True)

    def mean():
        result = 0.0
        for _ in range(100):
            result = 0.5 * result + 0.5 * level
        return result

    return train([level], mean, steps=1)


@ported
def errors_summed_along_a_trajectory():
    thrust = torch.tensor(1.0, requires_grad=True)

    def loss():
        position = speed = total = 0.0
        for _ in range(1000):
            speed = speed + 0.1 * thrust
            position = position + 0.1 * speed
            total = total + (position - 1) ** 2
        return total

    return train([thrust], loss, steps=1)


# Paths that are cut on purpose


@ported
def straight_through_estimator():
    def quantise(z):
        return z + (torch.round(z) - z).detach()

    x, _ = blobs()
    encoder, decoder = nn.Linear(6, 4), nn.Linear(4, 6)
    parameters = [*encoder.parameters(), *decoder.parameters()]
    return train(parameters, lambda: F.mse_loss(decoder(quantise(encoder(x))), x))


@ported
def sign_with_a_custom_gradient():
    class Binarise(torch.autograd.Function):
        @staticmethod
        def forward(ctx, w):
            return torch.sign(w)

        @staticmethod
        def backward(ctx, gradient):
            return gradient

    x, labels = blobs()
    w = nn.Parameter(0.1 * torch.randn(6, 3))
    return train([w], lambda: F.cross_entropy(0.2 * x @ Binarise.apply(w), labels))


@ported
def soft_threshold_that_uses_sign():
    x, labels = blobs()
    w = nn.Parameter(0.5 * torch.randn(6, 3))

    def loss():
        shrunk = torch.sign(w) * F.relu(abs(w) - 0.1)
        return F.cross_entropy(x @ shrunk, labels)

    return train([w], loss)


@ported
def target_network_behind_stop_gradient():
    online, target = mlp(4, 16, 2), mlp(4, 16, 2)
    states, following = torch.randn(32, 4), torch.randn(32, 4)
    actions, rewards = torch.randint(2, (32, 1)), torch.rand(32)

    def loss():
        goal = rewards + 0.99 * target(following).max(dim=1).values.detach()
        chosen = online(states).gather(1, actions)[:, 0]
        return F.huber_loss(chosen, goal)

    return train(online.parameters(), loss)


@ported
def accuracy_logged_inside_the_tape():
    x, labels = blobs()
    model, history = mlp(6, 16, 3), []

    def loss():
        logits = model(x)
        accuracy = (logits.argmax(dim=1) == labels).float().mean()
        value = F.cross_entropy(logits, labels)
        history.append((value.item(), float(accuracy), np.abs(logits.detach().numpy()).max()))
        return value

    return train(model.parameters(), loss)


@ported
def logged_metric_that_is_nan():
    x, labels = blobs()
    model, recalls = nn.Linear(6, 4), []

    def loss():
        logits = model(x)
        truth = F.one_hot(labels, 4).float()
        hits = (F.softmax(logits, dim=-1) * truth).sum(dim=0)
        recalls.append((hits / truth.sum(dim=0)).tolist())  # The last class never occurs.
        return F.cross_entropy(logits, labels)

    return train(model.parameters(), loss)


# Guards that work


@ported
def safe_double_where():
    x = torch.tensor([-1.0, 0.0, 4.0, 9.0], requires_grad=True)
    with wb.record() as recording:
        positive = x > 0
        y = torch.where(positive, torch.sqrt(torch.where(positive, x, 1.0)), 0.0)
        y.sum().backward()
    return recording


@ported
def missing_targets_replaced_before_use():
    x, y = torch.randn(12, 3), torch.randn(12, 1)
    y[4, 0] = math.nan
    model = nn.Linear(3, 1)

    def loss():
        known = ~torch.isnan(y)
        error = model(x) - torch.where(known, y, 0.0)
        return (error**2 * known).sum() / known.sum()

    return train(model.parameters(), loss)


@ported
def stable_hand_written_softmax():
    logits = torch.tensor([[1000.0, 999.0, 998.5], [-500.0, -501.0, -499.0]], requires_grad=True)
    with wb.record() as recording:
        e = torch.exp(logits - logits.amax(dim=1, keepdim=True).detach())
        p = e / e.sum(dim=1, keepdim=True)
        loss = -torch.log(p[:, 1]).mean()
        loss.backward()
    return recording


@ported
def distances_with_an_epsilon_under_the_root():
    z = torch.randn(8, 2, requires_grad=True)

    def stress():
        distances = torch.sqrt(((z[:, None] - z) ** 2).sum(dim=-1) + 1e-12)
        return ((distances - 1) ** 2).mean()

    return train([z], stress)


@ported
def clipped_probabilities_and_gradients():
    x, labels = blobs(classes=2)
    y, model = labels.float()[:, None], nn.Linear(6, 1)
    opt = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        with wb.record() as recording:
            p = torch.clamp(torch.sigmoid(model(x)), 0.05, 0.95)
            loss = -(y * torch.log(p) + (1 - y) * torch.log(1 - p)).mean()
            opt.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            opt.step()
    return recording


# Other ways to take a gradient


@ported
def gradient_penalty():
    x, _ = blobs()
    critic = mlp(6, 16, 1, activation=nn.Tanh)

    def loss():
        score = critic(x.requires_grad_())
        (slope,) = torch.autograd.grad(score.sum(), x, create_graph=True)
        size = torch.linalg.vector_norm(slope, dim=1)
        return score.mean() + 10 * ((size - 1) ** 2).mean()

    return train(critic.parameters(), loss)


@ported
def two_losses_on_one_persistent_tape():
    real, _ = blobs()
    generator, critic = mlp(2, 16, 6), mlp(6, 16, 1)
    with wb.record() as recording:
        fake_score = critic(generator(torch.randn(48, 2)))
        critic_loss = F.softplus(fake_score).mean() + F.softplus(-critic(real)).mean()
        generator_loss = F.softplus(-fake_score).mean()
        critic_loss.backward(inputs=list(critic.parameters()), retain_graph=True)
        generator_loss.backward(inputs=list(generator.parameters()))
    return recording


@ported
def recorded_training_steps():
    x, labels = blobs()
    model = mlp(6, 16, 3)
    opt = torch.optim.AdamW(model.parameters())
    with wb.record() as recording:
        for _ in range(2):
            F.cross_entropy(model(x), labels).backward()
            opt.step()
            opt.zero_grad()
    return recording
