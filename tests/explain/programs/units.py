import workbench as wb
from programs import broken
from workbench import nn

# Dead units


@broken("dead", op="relu")
def bias_far_below_zero():
    wb.random.seed(0)
    hidden, head = nn.Linear(8, 32), nn.Linear(32, 3)
    hidden.bias.assign(wb.full((32,), -10.0))
    x, labels = wb.random.normal((64, 8)), wb.random.integers(0, 3, 64)
    with wb.GradientTape() as tape:
        h = nn.relu(hidden(x))  # <- here
        loss = nn.cross_entropy(head(h), labels)
    tape.gradient(loss, hidden.parameters() + head.parameters())
    return tape


@broken("dead", op="relu")
def units_killed_by_a_large_learning_rate():
    wb.random.seed(0)
    model = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 1))
    opt = wb.optim.Adam(model.parameters(), lr=3.0)
    x = wb.random.uniform((64, 4))
    y = x.mean(axis=1, keepdims=True)
    for _ in range(40):
        with wb.GradientTape() as tape:
            prediction = model(x)  # <- here
            loss = nn.mse_loss(prediction, y)
        opt.step(tape.gradient(loss, model.parameters()))
    return tape


@broken("dead", op="relu")
def only_the_second_layer_is_mostly_dead():
    class Net(nn.Module):
        def __init__(self):
            self.fc1, self.fc2, self.fc3 = nn.Linear(6, 40), nn.Linear(40, 40), nn.Linear(40, 2)
            self.fc2.bias.assign(wb.where(wb.arange(40) < 38, -5.0, 0.5))

        def forward(self, x):
            x = nn.relu(self.fc1(x))
            x = nn.relu(self.fc2(x))  # <- here
            return self.fc3(x)

    wb.random.seed(0)
    net = Net()
    with wb.GradientTape() as tape:
        loss = nn.cross_entropy(net(wb.random.normal((64, 6))), wb.random.integers(0, 2, 64))
    tape.gradient(loss, net.parameters())
    return tape


@broken("dead", op="relu")
def weights_that_all_start_at_zero():
    wb.random.seed(0)
    x, y = wb.random.normal((32, 5)), wb.random.normal((32, 1))
    w1 = wb.Variable(wb.zeros((5, 16)), name="w1")
    w2 = wb.Variable(wb.random.normal((16, 1)), name="w2")
    with wb.GradientTape() as tape:
        hidden = nn.relu(x @ w1)  # <- here
        loss = nn.mse_loss(hidden @ w2, y)
    tape.gradient(loss, [w1, w2])
    return tape


@broken("dead", op="relu")
def negative_filters_on_positive_pixels():
    wb.random.seed(0)
    conv, head = nn.Conv2d(1, 8, 3, bias=False), nn.Linear(8 * 3 * 3, 2)
    conv.weight.assign(-abs(conv.weight))
    images, labels = wb.random.uniform((16, 1, 8, 8)), wb.random.integers(0, 2, 16)
    with wb.GradientTape() as tape:
        maps = nn.relu(conv(images))  # <- here
        pooled = nn.max_pool2d(maps, 2)
        loss = nn.cross_entropy(head(pooled.reshape(16, -1)), labels)
    tape.gradient(loss, conv.parameters() + head.parameters())
    return tape


@broken("dead", op="maximum")
def hand_written_relu_with_nothing_above_zero():
    def relu(z):
        return wb.maximum(z, 0.0)  # <- here

    wb.random.seed(0)
    x = wb.random.uniform((32, 4))
    w = wb.Variable(wb.random.uniform((4, 12), low=-1.0, high=-0.1), name="w")
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(relu(x @ w).sum(axis=1), x[:, 0])
    tape.gradient(loss, w)
    return tape


@broken("dead", op="relu")
def dead_layer_starves_a_deep_network():
    wb.random.seed(0)
    before = [nn.Linear(16, 16) for _ in range(3)]
    middle, head = nn.Linear(16, 16), nn.Linear(16, 1)
    middle.bias.assign(middle.bias - 8)
    h = wb.random.normal((32, 16))
    with wb.GradientTape() as tape:
        for layer in before:
            h = wb.tanh(layer(h))
        h = nn.relu(middle(h))  # <- here
        loss = nn.mse_loss(head(h), 1.0)
    tape.gradient(loss, [layer.parameters() for layer in (*before, middle, head)])
    return tape


@broken("dead", op="maximum", index=(4, 0))
def hand_written_relu_on_samples_in_columns():
    wb.random.seed(0)
    w1, w2 = wb.Variable(wb.random.normal((40, 6))), wb.Variable(wb.random.normal((1, 40)))
    b = wb.Variable(wb.where(wb.arange(40) < 4, 0.0, -30.0)[:, None])
    with wb.GradientTape() as tape:
        h = wb.maximum(0, w1 @ wb.random.normal((6, 16)) + b)  # <- here
        loss = (w2 @ h).square().mean()
    tape.gradient(loss, [w1, b, w2])
    return tape


@broken("dead", op="relu")
def last_layer_that_is_mostly_dead():
    wb.random.seed(0)
    layer = nn.Linear(8, 64)
    layer.bias[:58] = -9
    with wb.GradientTape() as tape:
        loss = nn.relu(layer(wb.random.normal((32, 8)))).sum()  # <- here
    tape.gradient(loss, layer.parameters())
    return tape


@broken("dead", op="relu")
def dead_layer_leaves_the_next_with_nothing_but_zeros():
    wb.random.seed(0)
    first, second, head = nn.Linear(8, 16), nn.Linear(16, 16, bias=False), nn.Linear(16, 1)
    first.bias[:] = -9
    with wb.GradientTape() as tape:
        h = nn.relu(first(wb.random.normal((32, 8))))  # <- here
        h = nn.relu(second(h))
        loss = nn.mse_loss(head(h), 1.0)
    tape.gradient(loss, [layer.parameters() for layer in (first, second, head)])
    return tape


@broken("dead", op="relu")
def every_layer_starts_at_zero():
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
    for parameter in model.parameters():
        parameter.assign(wb.zeros(parameter.shape))
    with wb.GradientTape() as tape:
        loss = nn.cross_entropy(model(wb.eye(8)), wb.arange(8) % 3)  # <- here
    tape.gradient(loss, model.parameters())
    return tape


# Paths whose slope is always zero


@broken("dead", op="astype")
def gradient_too_small_for_half_precision():
    w = wb.Variable(wb.ones(4, dtype=wb.float16), name="w")
    with wb.GradientTape() as tape:
        wide = (2 * w).astype(wb.float32)  # <- here
        loss = 1e-9 * wide.sum()
    tape.gradient(loss, w)
    return tape


@broken("dead", op="round")
def predictions_rounded_to_whole_stars():
    wb.random.seed(0)
    model = nn.Linear(5, 1)
    x, stars = wb.random.normal((20, 5)), wb.random.integers(1, 6, (20, 1)).astype(wb.float32)
    with wb.GradientTape() as tape:
        predicted = wb.round(model(x) + 3)  # <- here
        loss = nn.mse_loss(predicted, stars)
    tape.gradient(loss, model.parameters())
    return tape


@broken("dead", op="sign")
def perceptron_with_a_sign_activation():
    def predict(x):
        return wb.sign(x @ w + b)  # <- here

    wb.random.seed(0)
    x = wb.random.normal((30, 2))
    y = wb.sign(x[:, 0] - x[:, 1])
    w, b = wb.Variable([0.1, 0.3], name="w"), wb.Variable(0.0, name="b")
    opt = wb.optim.SGD([w, b], lr=0.1)
    for _ in range(5):
        with wb.GradientTape() as tape:
            loss = ((predict(x) - y) ** 2).mean()
        opt.step(tape.gradient(loss, [w, b]))
    return tape


@broken("dead", op="floor")
def weights_quantised_in_every_layer():
    def quantise(w, levels=16):
        steps = wb.floor(w * levels)  # <- here
        return steps / levels

    wb.random.seed(0)
    layers = [nn.Linear(8, 8) for _ in range(3)]
    h = wb.random.normal((16, 8))
    with wb.GradientTape() as tape:
        for layer in layers:
            h = wb.tanh(nn.linear(h, quantise(layer.weight), layer.bias))
        loss = nn.mse_loss(h, 0.5)
    tape.gradient(loss, [layer.parameters() for layer in layers])
    return tape


@broken("dead", op="clip")
def every_prediction_outside_the_clipped_range():
    wb.random.seed(0)
    x = wb.random.uniform((32, 3), low=50.0, high=100.0)
    w = wb.Variable(wb.ones(3), name="w")
    with wb.GradientTape() as tape:
        share = wb.clip(x @ w, 0.0, 1.0)  # <- here
        loss = nn.mse_loss(share, wb.random.uniform((32,)))
    tape.gradient(loss, w)
    return tape


# Saturated units


@broken("saturated", op="tanh")
def raw_pixel_values_into_tanh():
    wb.random.seed(0)
    pixels, labels = wb.random.uniform((32, 64), high=255.0), wb.random.integers(0, 4, 32)
    hidden, head = nn.Linear(64, 24), nn.Linear(24, 4)
    with wb.GradientTape() as tape:
        z = hidden(pixels)
        h = wb.tanh(z)  # <- here
        loss = nn.cross_entropy(head(h), labels)
    tape.gradient(loss, hidden.parameters() + head.parameters())
    return tape


@broken("saturated", op="sigmoid")
def sigmoid_layer_with_huge_initial_weights():
    wb.random.seed(0)
    model = nn.Sequential(nn.Linear(20, 32), nn.Sigmoid(), nn.Linear(32, 1))
    model[0].weight.assign(wb.random.normal((32, 20), std=30.0))
    opt = wb.optim.SGD(model.parameters(), lr=0.01)
    x, y = wb.random.normal((64, 20)), wb.random.normal((64, 1))
    for _ in range(3):
        with wb.GradientTape() as tape:
            prediction = model(x)  # <- here
            loss = nn.mse_loss(prediction, y)
        opt.step(tape.gradient(loss, model.parameters()))
    return tape


@broken("saturated", op="sigmoid")
def logistic_regression_on_salaries_is_sure_and_wrong():
    wb.random.seed(0)
    salary = wb.random.uniform((40, 1), low=20000.0, high=90000.0)
    bought = (salary > 55000).astype(wb.float32)
    w, b = wb.Variable([[0.001]], name="w"), wb.Variable(0.0, name="b")
    with wb.GradientTape() as tape:
        p = nn.sigmoid(salary @ w + b)  # <- here
        loss = ((p - bought) ** 2).mean()
    tape.gradient(loss, [w, b])
    return tape


@broken("saturated", op="tanh")
def recurrent_state_pinned_by_unscaled_readings():
    wb.random.seed(0)
    pressure = wb.random.normal((6, 16, 1), mean=1013.0, std=5.0)
    read, carry, head = nn.Linear(1, 12), nn.Linear(12, 12), nn.Linear(12, 1)
    with wb.GradientTape() as tape:
        h, loss = wb.zeros((16, 12)), 0.0
        for reading in pressure:
            z = read(reading) + carry(h)
            h = wb.tanh(z)  # <- here
            loss = loss + nn.mse_loss(head(h), 1.0)
    tape.gradient(loss, [layer.parameters() for layer in (read, carry, head)])
    return tape


@broken("saturated", op="softmax")
def attention_scores_that_are_far_too_large():
    wb.random.seed(0)
    x = 5 * wb.random.normal((12, 32))
    wq, wk, wv = (wb.Variable(wb.random.normal((32, 32))) for _ in range(3))
    with wb.GradientTape() as tape:
        scores = (x @ wq) @ (x @ wk).T
        weights = nn.softmax(scores)  # <- here
        loss = nn.mse_loss(weights @ (x @ wv), x)
    tape.gradient(loss, [wq, wk, wv])
    return tape


@broken("saturated", op="sigmoid")
def epsilon_in_the_logarithm_hides_a_sure_and_wrong_classifier():
    wb.random.seed(0)
    model, x = nn.Linear(4, 1), 1000 * wb.random.normal((32, 4))
    y = (wb.arange(32) % 2).astype(wb.float32)[:, None]
    with wb.GradientTape() as tape:
        p = nn.sigmoid(model(x))  # <- here
        loss = -(y * wb.log(p + 1e-7) + (1 - y) * wb.log(1 - p + 1e-7)).mean()
    tape.gradient(loss, model.parameters())
    return tape
