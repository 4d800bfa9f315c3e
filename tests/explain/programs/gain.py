import workbench as wb
from programs import broken
from workbench import nn


def square_weights(count, width, std):
    return [
        wb.Variable(wb.random.normal((width, width), std=std), name=f"w{i}") for i in range(count)
    ]


# Vanishing


@broken("vanishing", op="sigmoid")
def deep_stack_of_sigmoids():
    wb.random.seed(0)
    weights = square_weights(12, 32, std=32**-0.5)
    h = wb.random.normal((16, 32))
    with wb.GradientTape() as tape:
        for w in weights:
            z = h @ w
            h = nn.sigmoid(z)  # <- here
        loss = nn.mse_loss(h, wb.random.uniform((16, 32)))
    tape.gradient(loss, weights)
    return tape


@broken("vanishing", op="sigmoid")
def sequential_sigmoid_network_after_some_training():
    wb.random.seed(0)
    layers = []
    for _ in range(10):
        layers += [nn.Linear(16, 16), nn.Sigmoid()]
    model = nn.Sequential(*layers, nn.Linear(16, 3))
    opt = wb.optim.SGD(model.parameters(), lr=0.1)
    x, labels = wb.random.normal((32, 16)), wb.random.integers(0, 3, 32)
    for _ in range(5):
        with wb.GradientTape() as tape:
            logits = model(x)  # <- here
            loss = nn.cross_entropy(logits, labels)
        opt.step(tape.gradient(loss, model.parameters()))
    return tape


@broken("vanishing", op="matmul")
def tanh_network_with_tiny_initial_weights():
    def layer(h, w):
        z = h @ w  # <- here
        return wb.tanh(z)

    wb.random.seed(0)
    weights = square_weights(8, 32, std=0.01)
    h, labels = wb.random.normal((16, 32)), wb.random.integers(0, 32, 16)
    with wb.GradientTape() as tape:
        for w in weights:
            h = layer(h, w)
        loss = nn.cross_entropy(h, labels)
    tape.gradient(loss, weights)
    return tape


@broken("vanishing", op="linear")
def relu_modules_with_shrunken_weights():
    class Deep(nn.Module):
        def __init__(self, width, depth):
            self.layers = [nn.Linear(width, width, bias=False) for _ in range(depth)]
            for layer in self.layers:
                layer.weight.assign(layer.weight * 0.2)

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)  # <- here
                x = nn.leaky_relu(x, 0.2)
            return x

    wb.random.seed(0)
    model = Deep(24, 8)
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(model(wb.random.normal((32, 24))), wb.random.normal((32, 24)))
    tape.gradient(loss, model.parameters())
    return tape


@broken("vanishing", op="matmul")
def recurrent_network_forgets_its_first_input():
    wb.random.seed(0)
    encode = nn.Linear(4, 16)
    recurrent = wb.Variable(wb.random.normal((16, 16), std=0.1), name="recurrent")
    with wb.GradientTape() as tape:
        h = encode(wb.random.normal((8, 4)))
        for noise in wb.random.normal((30, 8, 16), std=0.1):
            carried = h @ recurrent  # <- here
            h = wb.tanh(carried + noise)
        loss = nn.mse_loss(h, wb.ones((8, 16)))
    tape.gradient(loss, [*encode.parameters(), recurrent])
    return tape


@broken("vanishing", op="sigmoid")
def scalar_passed_through_sigmoid_again_and_again():
    x = wb.asarray(0.5)
    with wb.GradientTape() as tape:
        tape.watch(x)
        y = x
        for _ in range(15):
            y = nn.sigmoid(y)  # <- here
    tape.gradient(y, x)
    return tape


@broken("vanishing", op="conv2d")
def convolutions_with_tiny_filters():
    wb.random.seed(0)
    filters = [wb.Variable(wb.random.normal((4, 4, 3, 3), std=0.01)) for _ in range(7)]
    maps = wb.random.normal((2, 4, 8, 8))
    with wb.GradientTape() as tape:
        for f in filters:
            maps = nn.conv2d(maps, f, padding=1)  # <- here
            maps = nn.elu(maps)
        loss = nn.cross_entropy(maps.mean(axis=(2, 3)), wb.asarray([0, 3]))
    tape.gradient(loss, filters)
    return tape


@broken("vanishing", op="multiply")
def scalar_recurrence_that_fades_before_it_reaches_the_loss():
    w = wb.Variable(0.5, name="w")
    with wb.GradientTape() as tape:
        y = 1.0
        for _ in range(25):
            z = w * y  # <- here
            y = wb.tanh(z)
    tape.gradient(y, w)
    return tape


@broken("vanishing", op="divide")
def halved_again_and_again():
    x = wb.Variable([1.0, 2.0], name="x")
    with wb.GradientTape() as tape:
        y = x
        for _ in range(20):
            y = y / 2  # <- here
    tape.gradient(y, x)
    return tape


@broken("vanishing", op="matmul")
def gradient_of_every_hidden_state():
    wb.random.seed(0)
    (w,), states = square_weights(1, 8, std=0.1), [wb.zeros((2, 8))]
    with wb.GradientTape() as tape:
        for x in wb.random.normal((12, 2, 8)):
            states.append(wb.tanh(states[-1] @ w + x))  # <- here
    tape.gradient(states[-1], [w, states[1:]])
    return tape


@broken("vanishing", op="divide")
def deep_stack_of_hand_written_sigmoids():
    wb.random.seed(0)
    weights, h = square_weights(10, 16, std=0.25), wb.random.normal((8, 16))
    with wb.GradientTape() as tape:
        for w in weights:
            z = h @ w
            h = 1 / (1 + wb.exp(-z))  # <- here
        loss = h.square().mean()
    tape.gradient(loss, weights)
    return tape


# Exploding


@broken("exploding", op="add")
def euler_steps_of_an_unstable_system():
    start = wb.Variable([1.0, 2.0], name="start")
    with wb.GradientTape() as tape:
        x = start
        for _ in range(200):
            x = x + 0.05 * x  # <- here
    tape.gradient(x, start)
    return tape


@broken("exploding", op="matmul")
def relu_network_with_standard_normal_weights():
    wb.random.seed(0)
    weights = square_weights(10, 64, std=1.0)
    h = wb.random.normal((16, 64))
    with wb.GradientTape() as tape:
        for w in weights:
            z = h @ w  # <- here
            h = nn.relu(z)
        loss = h.mean()
    tape.gradient(loss, weights)
    return tape


@broken("exploding", op="matmul")
def linear_recurrence_with_a_large_spectral_radius():
    def step(state, x):
        carried = state @ transition  # <- here
        return carried + x

    wb.random.seed(0)
    transition = wb.Variable(wb.random.normal((12, 12), std=0.5), name="transition")
    start = wb.Variable(wb.zeros((4, 12)), name="start")
    with wb.GradientTape() as tape:
        state = start
        for x in wb.random.normal((35, 4, 12)):
            state = step(state, x)
        loss = abs(state).mean()
    tape.gradient(loss, [start, transition])
    return tape


@broken("exploding", op="linear")
def residual_blocks_with_large_weights_and_no_norm():
    class Block(nn.Module):
        def __init__(self, width):
            self.fc = nn.Linear(width, width)
            self.fc.weight.assign(wb.random.normal((width, width)))

        def forward(self, x):
            update = self.fc(x)  # <- here
            return x + nn.leaky_relu(update, 0.3)

    wb.random.seed(0)
    model = nn.Sequential(*[Block(32) for _ in range(11)])
    with wb.GradientTape() as tape:
        loss = nn.l1_loss(model(wb.random.normal((16, 32))), 0.0)
    tape.gradient(loss, model.parameters())
    return tape


@broken("exploding", op="multiply")
def growth_compounded_over_many_steps():
    population = wb.Variable([1.0, 2.0, 0.5], name="population")
    growth = wb.asarray([1.5, 1.6, 1.55])
    with wb.GradientTape() as tape:
        size = population
        for _ in range(40):
            size = size * growth  # <- here
            size = size - 0.1
        loss = size.sum()
    tape.gradient(loss, population)
    return tape


@broken("exploding", op="linear")
def weights_blown_up_by_one_huge_step():
    wb.random.seed(0)
    layers = [nn.Linear(16, 16) for _ in range(6)]
    opt = wb.optim.Adam([layer.parameters() for layer in layers], lr=10.0)
    x, y = wb.random.normal((32, 16)), wb.random.normal((32, 16))
    for _ in range(2):
        with wb.GradientTape() as tape:
            h = x
            for layer in layers:
                h = layer(h)  # <- here
                h = nn.leaky_relu(h, 0.5)
            loss = nn.l1_loss(h, y)
        opt.step(tape.gradient(loss, opt.params))
    return tape


@broken("exploding", op="matmul")
def recorded_product_of_many_matrices():
    def output(x, matrices):
        for m in matrices:
            x = x @ m  # <- here
        return x.sum()

    wb.random.seed(0)
    matrices = [wb.random.normal((16, 16)) for _ in range(12)]
    with wb.record() as recording:
        wb.grad(output)(wb.random.normal((4, 16)), matrices)
    return recording
