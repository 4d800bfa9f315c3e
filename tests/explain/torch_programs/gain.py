import torch
import torch.nn.functional as F
from torch import nn

import workbench as wb
from torch_programs import ported


def square_weights(count, width, std):
    return [nn.Parameter(std * torch.randn(width, width)) for i in range(count)]


# Vanishing


@ported
def deep_stack_of_sigmoids():
    weights = square_weights(12, 32, std=32**-0.5)
    h = torch.randn(16, 32)
    with wb.record() as recording:
        for w in weights:
            z = h @ w
            h = torch.sigmoid(z)  # <- here
        loss = F.mse_loss(h, torch.rand(16, 32))
        loss.backward()
    return recording


@ported
def sequential_sigmoid_network_after_some_training():
    layers = []
    for _ in range(10):
        layers += [nn.Linear(16, 16), nn.Sigmoid()]
    model = nn.Sequential(*layers, nn.Linear(16, 3))
    opt = torch.optim.SGD(model.parameters(), lr=0.1)
    x, labels = torch.randn(32, 16), torch.randint(3, (32,))
    for _ in range(5):
        with wb.record() as recording:
            logits = model(x)  # <- here
            loss = F.cross_entropy(logits, labels)
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def tanh_network_with_tiny_initial_weights():
    def layer(h, w):
        z = h @ w  # <- here
        return torch.tanh(z)

    weights = square_weights(8, 32, std=0.01)
    h, labels = torch.randn(16, 32), torch.randint(32, (16,))
    with wb.record() as recording:
        for w in weights:
            h = layer(h, w)
        loss = F.cross_entropy(h, labels)
        loss.backward()
    return recording


@ported
def relu_modules_with_shrunken_weights():
    class Deep(nn.Module):
        def __init__(self, width, depth):
            super().__init__()
            self.layers = nn.ModuleList(nn.Linear(width, width, bias=False) for _ in range(depth))
            for layer in self.layers:
                layer.weight.data *= 0.2

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)  # <- here
                x = F.leaky_relu(x, 0.2, inplace=True)
            return x

    model = Deep(24, 8)
    with wb.record() as recording:
        loss = F.mse_loss(model(torch.randn(32, 24)), torch.randn(32, 24))
        loss.backward()
    return recording


@ported
def recurrent_network_forgets_its_first_input():
    encode = nn.Linear(4, 16)
    recurrent = nn.Parameter(0.1 * torch.randn(16, 16))
    with wb.record() as recording:
        h = encode(torch.randn(8, 4))
        for noise in 0.1 * torch.randn(30, 8, 16):
            carried = h @ recurrent  # <- here
            h = torch.tanh(carried + noise)
        loss = F.mse_loss(h, torch.ones(8, 16))
        loss.backward()
    return recording


@ported
def scalar_passed_through_sigmoid_again_and_again():
    x = torch.tensor(0.5, requires_grad=True)
    with wb.record() as recording:
        y = x
        for _ in range(15):
            y = torch.sigmoid(y)  # <- here
        y.backward()
    return recording


@ported
def convolutions_with_tiny_filters():
    filters = [nn.Parameter(0.01 * torch.randn(4, 4, 3, 3)) for _ in range(7)]
    maps = torch.randn(2, 4, 8, 8)
    with wb.record() as recording:
        for f in filters:
            maps = F.conv2d(maps, f, padding=1)  # <- here
            maps = F.elu(maps)
        loss = F.cross_entropy(maps.mean(dim=(2, 3)), torch.tensor([0, 3]))
        loss.backward()
    return recording


@ported
def scalar_recurrence_that_fades_before_it_reaches_the_loss():
    w = torch.tensor(0.5, requires_grad=True)
    with wb.record() as recording:
        y = 1.0
        for _ in range(25):
            z = w * y  # <- here
            y = torch.tanh(z)
        y.backward()
    return recording


@ported
def halved_again_and_again():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with wb.record() as recording:
        y = x
        for _ in range(20):
            y = y / 2  # <- here
        y.sum().backward()
    return recording


@ported
def gradient_of_every_hidden_state():
    (w,), states = square_weights(1, 8, std=0.1), [torch.zeros(2, 8)]
    with wb.record() as recording:
        for x in torch.randn(12, 2, 8):
            states.append(torch.tanh(states[-1] @ w + x))  # <- here
        torch.autograd.grad(states[-1].sum(), [w, *states[1:]])
    return recording


@ported
def deep_stack_of_hand_written_sigmoids():
    weights, h = square_weights(10, 16, std=0.25), torch.randn(8, 16)
    with wb.record() as recording:
        for w in weights:
            z = h @ w
            h = 1 / (1 + torch.exp(-z))  # <- here
        loss = h.square().mean()
        loss.backward()
    return recording


# Exploding


@ported
def euler_steps_of_an_unstable_system():
    start = torch.tensor([1.0, 2.0], requires_grad=True)
    with wb.record() as recording:
        x = start
        for _ in range(200):
            x = x + 0.05 * x  # <- here
        x.sum().backward()
    return recording


@ported
def relu_network_with_standard_normal_weights():
    weights = square_weights(10, 64, std=1.0)
    h = torch.randn(16, 64)
    with wb.record() as recording:
        for w in weights:
            z = h @ w  # <- here
            h = F.relu(z)
        loss = h.mean()
        loss.backward()
    return recording


@ported
def linear_recurrence_with_a_large_spectral_radius():
    def step(state, x):
        carried = state @ transition  # <- here
        return carried + x

    transition = nn.Parameter(0.5 * torch.randn(12, 12))
    start = torch.zeros(4, 12, requires_grad=True)
    with wb.record() as recording:
        state = start
        for x in torch.randn(35, 4, 12):
            state = step(state, x)
        loss = abs(state).mean()
        loss.backward()
    return recording


@ported
def residual_blocks_with_large_weights_and_no_norm():
    class Block(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.fc = nn.Linear(width, width)
            nn.init.normal_(self.fc.weight)

        def forward(self, x):
            update = self.fc(x)  # <- here
            return x + F.leaky_relu(update, 0.3)

    model = nn.Sequential(*[Block(32) for _ in range(11)])
    with wb.record() as recording:
        loss = F.l1_loss(model(torch.randn(16, 32)), torch.zeros(16, 32))
        loss.backward()
    return recording


@ported
def growth_compounded_over_many_steps():
    population = torch.tensor([1.0, 2.0, 0.5], requires_grad=True)
    growth = torch.tensor([1.5, 1.6, 1.55])
    with wb.record() as recording:
        size = population
        for _ in range(40):
            size = size * growth  # <- here
            size = size - 0.1
        loss = size.sum()
        loss.backward()
    return recording


@ported
def weights_blown_up_by_one_huge_step():
    layers = nn.ModuleList(nn.Linear(16, 16) for _ in range(6))
    opt = torch.optim.Adam(layers.parameters(), lr=10.0)
    x, y = torch.randn(32, 16), torch.randn(32, 16)
    for _ in range(2):
        with wb.record() as recording:
            h = x
            for layer in layers:
                h = layer(h)  # <- here
                h = F.leaky_relu(h, 0.5)
            loss = F.l1_loss(h, y)
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def recorded_product_of_many_matrices():
    def output(x, matrices):
        for m in matrices:
            x = x @ m  # <- here
        return x.sum()

    matrices = [torch.randn(16, 16) for _ in range(12)]
    start = torch.randn(4, 16, requires_grad=True)
    with wb.record() as recording:
        torch.autograd.grad(output(start, matrices), start)
    return recording
