import torch
import torch.nn.functional as F
from torch import nn

import workbench as wb
from torch_programs import ported, ported_with

# Dead units


@ported
def bias_far_below_zero():
    hidden, head = nn.Linear(8, 32), nn.Linear(32, 3)
    nn.init.constant_(hidden.bias, -10.0)
    x, labels = torch.randn(64, 8), torch.randint(3, (64,))
    with wb.record() as recording:
        h = F.relu(hidden(x))  # <- here
        loss = F.cross_entropy(head(h), labels)
        loss.backward()
    return recording


@ported
def units_killed_by_a_large_learning_rate():
    model = nn.Sequential(nn.Linear(4, 32), nn.ReLU(inplace=True), nn.Linear(32, 1))
    opt = torch.optim.Adam(model.parameters(), lr=3.0)
    x = torch.rand(64, 4)
    y = x.mean(dim=1, keepdim=True)
    for _ in range(40):
        with wb.record() as recording:
            prediction = model(x)  # <- here
            loss = F.mse_loss(prediction, y)
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def only_the_second_layer_is_mostly_dead():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc1, self.fc2, self.fc3 = nn.Linear(6, 40), nn.Linear(40, 40), nn.Linear(40, 2)
            self.fc2.bias.data = torch.where(torch.arange(40) < 38, -5.0, 0.5)

        def forward(self, x):
            x = F.relu(self.fc1(x))
            x = F.relu(self.fc2(x))  # <- here
            return self.fc3(x)

    net = Net()
    with wb.record() as recording:
        loss = F.cross_entropy(net(torch.randn(64, 6)), torch.randint(2, (64,)))
        loss.backward()
    return recording


@ported
def weights_that_all_start_at_zero():
    x, y = torch.randn(32, 5), torch.randn(32, 1)
    w1 = torch.zeros(5, 16, requires_grad=True)
    w2 = torch.randn(16, 1, requires_grad=True)
    with wb.record() as recording:
        hidden = F.relu(x @ w1)  # <- here
        loss = F.mse_loss(hidden @ w2, y)
        loss.backward()
    return recording


@ported
def negative_filters_on_positive_pixels():
    conv, head = nn.Conv2d(1, 8, 3, bias=False), nn.Linear(8 * 3 * 3, 2)
    conv.weight.data = -conv.weight.data.abs()
    images, labels = torch.rand(16, 1, 8, 8), torch.randint(2, (16,))
    with wb.record() as recording:
        maps = F.relu(conv(images), inplace=True)  # <- here
        pooled = F.max_pool2d(maps, 2)
        loss = F.cross_entropy(head(pooled.reshape(16, -1)), labels)
        loss.backward()
    return recording


@ported
def hand_written_relu_with_nothing_above_zero():
    def relu(z):
        return torch.maximum(z, torch.zeros_like(z))  # <- here

    x = torch.rand(32, 4)
    w = nn.Parameter(torch.empty(4, 12).uniform_(-1.0, -0.1))
    with wb.record() as recording:
        loss = F.mse_loss(relu(x @ w).sum(dim=1), x[:, 0])
        loss.backward()
    return recording


@ported
def dead_layer_starves_a_deep_network():
    before = [nn.Linear(16, 16) for _ in range(3)]
    middle, head = nn.Linear(16, 16), nn.Linear(16, 1)
    middle.bias.data -= 8
    h = torch.randn(32, 16)
    with wb.record() as recording:
        for layer in before:
            h = torch.tanh(layer(h))
        h = F.relu(middle(h))  # <- here
        loss = F.mse_loss(head(h), torch.ones(32, 1))
        loss.backward()
    return recording


@ported_with(op="clamp")
def hand_written_relu_on_samples_in_columns():
    w1, w2 = torch.randn(40, 6, requires_grad=True), torch.randn(1, 40, requires_grad=True)
    b = nn.Parameter(torch.where(torch.arange(40) < 4, 0.0, -30.0)[:, None])
    with wb.record() as recording:
        h = (w1 @ torch.randn(6, 16) + b).clamp(min=0)  # <- here
        loss = (w2 @ h).square().mean()
        loss.backward()
    return recording


@ported
def last_layer_that_is_mostly_dead():
    layer = nn.Linear(8, 64)
    layer.bias.data[:58] = -9
    with wb.record() as recording:
        loss = F.relu(layer(torch.randn(32, 8))).sum()  # <- here
        loss.backward()
    return recording


@ported
def dead_layer_leaves_the_next_with_nothing_but_zeros():
    first, second, head = nn.Linear(8, 16), nn.Linear(16, 16, bias=False), nn.Linear(16, 1)
    nn.init.constant_(first.bias, -9)
    with wb.record() as recording:
        h = F.relu(first(torch.randn(32, 8)))  # <- here
        h = F.relu(second(h))
        loss = F.mse_loss(head(h), torch.ones(32, 1))
        loss.backward()
    return recording


@ported
def every_layer_starts_at_zero():
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
    for parameter in model.parameters():
        nn.init.zeros_(parameter)
    with wb.record() as recording:
        loss = F.cross_entropy(model(torch.eye(8)), torch.arange(8) % 3)  # <- here
        loss.backward()
    return recording


# Paths whose slope is always zero


@ported
def gradient_too_small_for_half_precision():
    w = torch.ones(4, dtype=torch.float16, requires_grad=True)
    with wb.record() as recording:
        wide = (2 * w).float()  # <- here
        loss = 1e-9 * wide.sum()
        loss.backward()
    return recording


@ported
def predictions_rounded_to_whole_stars():
    model = nn.Linear(5, 1)
    x, stars = torch.randn(20, 5), torch.randint(1, 6, (20, 1)).float()
    with wb.record() as recording:
        predicted = torch.round(model(x) + 3)  # <- here
        loss = F.mse_loss(predicted, stars)
        loss.backward()
    return recording


@ported
def perceptron_with_a_sign_activation():
    def predict(x):
        return torch.sign(x @ w + b)  # <- here

    x = torch.randn(30, 2)
    y = torch.sign(x[:, 0] - x[:, 1])
    w, b = torch.tensor([0.1, 0.3], requires_grad=True), torch.tensor(0.0, requires_grad=True)
    opt = torch.optim.SGD([w, b], lr=0.1)
    for _ in range(5):
        with wb.record() as recording:
            loss = ((predict(x) - y) ** 2).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def weights_quantised_in_every_layer():
    def quantise(w, levels=16):
        steps = torch.floor(w * levels)  # <- here
        return steps / levels

    layers = [nn.Linear(8, 8) for _ in range(3)]
    h = torch.randn(16, 8)
    with wb.record() as recording:
        for layer in layers:
            h = torch.tanh(F.linear(h, quantise(layer.weight), layer.bias))
        loss = F.mse_loss(h, torch.full_like(h, 0.5))
        loss.backward()
    return recording


@ported
def every_prediction_outside_the_clipped_range():
    x = torch.empty(32, 3).uniform_(50.0, 100.0)
    w = torch.ones(3, requires_grad=True)
    with wb.record() as recording:
        share = torch.clamp(x @ w, 0.0, 1.0)  # <- here
        loss = F.mse_loss(share, torch.rand(32))
        loss.backward()
    return recording


# Saturated units


@ported
def raw_pixel_values_into_tanh():
    pixels, labels = 255.0 * torch.rand(32, 64), torch.randint(4, (32,))
    hidden, head = nn.Linear(64, 24), nn.Linear(24, 4)
    with wb.record() as recording:
        z = hidden(pixels)
        h = torch.tanh(z)  # <- here
        loss = F.cross_entropy(head(h), labels)
        loss.backward()
    return recording


@ported
def sigmoid_layer_with_huge_initial_weights():
    model = nn.Sequential(nn.Linear(20, 32), nn.Sigmoid(), nn.Linear(32, 1))
    nn.init.normal_(model[0].weight, std=30.0)
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    x, y = torch.randn(64, 20), torch.randn(64, 1)
    for _ in range(3):
        with wb.record() as recording:
            prediction = model(x)  # <- here
            loss = F.mse_loss(prediction, y)
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def logistic_regression_on_salaries_is_sure_and_wrong():
    salary = torch.empty(40, 1).uniform_(20000.0, 90000.0)
    bought = (salary > 55000).float()
    w, b = torch.tensor([[0.001]], requires_grad=True), torch.tensor(0.0, requires_grad=True)
    with wb.record() as recording:
        p = torch.sigmoid(salary @ w + b)  # <- here
        loss = ((p - bought) ** 2).mean()
        loss.backward()
    return recording


@ported
def recurrent_state_pinned_by_unscaled_readings():
    pressure = torch.normal(1013.0, 5.0, (6, 16, 1))
    read, carry, head = nn.Linear(1, 12), nn.Linear(12, 12), nn.Linear(12, 1)
    with wb.record() as recording:
        h, loss = torch.zeros(16, 12), 0.0
        for reading in pressure:
            z = read(reading) + carry(h)
            h = torch.tanh(z)  # <- here
            loss = loss + F.mse_loss(head(h), torch.ones(16, 1))
        loss.backward()
    return recording


@ported
def attention_scores_that_are_far_too_large():
    x = 5 * torch.randn(12, 32)
    wq, wk, wv = (torch.randn(32, 32, requires_grad=True) for _ in range(3))
    with wb.record() as recording:
        scores = (x @ wq) @ (x @ wk).T
        weights = F.softmax(scores, dim=-1)  # <- here
        loss = F.mse_loss(weights @ (x @ wv), x)
        loss.backward()
    return recording


@ported
def epsilon_in_the_logarithm_hides_a_sure_and_wrong_classifier():
    model, x = nn.Linear(4, 1), 1000 * torch.randn(32, 4)
    y = (torch.arange(32) % 2).float()[:, None]
    with wb.record() as recording:
        p = torch.sigmoid(model(x))  # <- here
        loss = -(y * torch.log(p + 1e-7) + (1 - y) * torch.log(1 - p + 1e-7)).mean()
        loss.backward()
    return recording
