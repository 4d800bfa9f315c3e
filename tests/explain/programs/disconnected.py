import math

import numpy as np

import workbench as wb
from programs import broken
from workbench import nn


def regression_data():
    wb.random.seed(0)
    x = wb.random.normal((16, 3))
    return x, x @ wb.asarray([[1.0], [-2.0], [0.5]])


def classification_data():
    wb.random.seed(0)
    return wb.random.normal((24, 4)), wb.random.integers(0, 3, 24)


# Stopped


@broken("disconnected", op="stop_gradient", cause="stop_gradient")
def encoder_left_frozen_for_fine_tuning():
    class Classifier(nn.Module):
        def __init__(self):
            self.encoder = nn.Linear(4, 8)
            self.head = nn.Linear(8, 3)

        def forward(self, x):
            features = wb.tanh(self.encoder(x))
            features = wb.stop_gradient(features)  # <- here
            return self.head(features)

    x, labels = classification_data()
    model = Classifier()
    opt = wb.optim.Adam(model.parameters())
    for _ in range(3):
        with wb.GradientTape() as tape:
            loss = nn.cross_entropy(model(x), labels)
        opt.step(tape.gradient(loss, model.parameters()))
    return tape


@broken("disconnected", op="stop_gradient", cause="stop_gradient")
def prediction_detached_instead_of_the_target():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        prediction = model(x).detach()  # <- here
        loss = nn.mse_loss(prediction, y)
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", op="stop_gradient", cause="stop_gradient")
def state_detached_in_every_time_step():
    wb.random.seed(0)
    cell, head = nn.Linear(2 + 6, 6), nn.Linear(6, 1)
    with wb.GradientTape() as tape:
        state = wb.zeros((4, 6))
        for x in wb.random.normal((12, 4, 2)):
            state = wb.tanh(cell(wb.concat([x, state], axis=1)))
            state = wb.stop_gradient(state)  # <- here
        loss = nn.mse_loss(head(state), wb.ones((4, 1)))
    tape.gradient(loss, {"cell": cell.parameters(), "head": head.parameters()})
    return tape


@broken("disconnected", op="stop_gradient", cause="stop_gradient")
def harmless_logging_before_a_stopped_scale():
    x, y = regression_data()
    model, log_scale = nn.Linear(3, 1), wb.Variable(0.2, name="log_scale")
    log = {}
    with wb.GradientTape() as tape:
        scale = wb.exp(log_scale)
        log["scale"] = scale.item()
        error = (model(x) - y) / wb.stop_gradient(scale)  # <- here
        loss = (error**2).mean()
    tape.gradient(loss, [*model.parameters(), log_scale])
    return tape


# Not differentiable


@broken("disconnected", op="argmax", cause="not_differentiable")
def accuracy_used_as_the_loss():
    def accuracy(logits, labels):
        predicted = logits.argmax(axis=1)  # <- here
        return (predicted == labels).astype(wb.float32).mean()

    x, labels = classification_data()
    model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 3))
    with wb.GradientTape() as tape:
        loss = 1 - accuracy(model(x), labels)
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", op="greater", cause="not_differentiable")
def probabilities_thresholded_before_the_loss():
    x, y = regression_data()
    labels = (y > 0).astype(wb.float32)
    model = nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        p = nn.sigmoid(model(x))
        decision = p > 0.5  # <- here
        loss = nn.mse_loss(decision.astype(wb.float32), labels)
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", op="astype", cause="not_differentiable")
def brightness_cast_to_whole_pixel_values():
    wb.random.seed(0)
    image = wb.random.uniform((8, 8))
    brightness = wb.Variable(0.8, name="brightness")
    with wb.GradientTape() as tape:
        pixels = (255 * brightness * image).astype(wb.int32)  # <- here
        loss = (pixels.astype(wb.float32).mean() - 128) ** 2
    tape.gradient(loss, brightness)
    return tape


@broken("disconnected", op="argmin", cause="not_differentiable")
def nearest_code_chosen_with_no_straight_through_path():
    x, _ = regression_data()
    encoder, decoder = nn.Linear(3, 2), nn.Linear(2, 3)
    codebook = wb.Variable(wb.random.normal((5, 2)), name="codebook")
    with wb.GradientTape() as tape:
        distances = ((encoder(x)[:, None] - codebook) ** 2).sum(axis=-1)
        nearest = wb.argmin(distances, axis=1)  # <- here
        loss = nn.mse_loss(decoder(codebook[nearest]), x)
    tape.gradient(loss, [encoder.parameters(), codebook, decoder.parameters()])
    return tape


@broken("disconnected", op="less", cause="not_differentiable")
def learned_threshold_used_only_in_a_comparison():
    x, y = regression_data()
    model, threshold = nn.Linear(3, 1), wb.Variable(0.1, name="threshold")
    with wb.GradientTape() as tape:
        out = model(x)
        small = wb.less(abs(out), threshold)  # <- here
        loss = nn.mse_loss(wb.where(small, 0.0, out), y)
    tape.gradient(loss, [threshold, *model.parameters()])
    return tape


# Left the runtime


@broken("disconnected", op="numpy", cause="left_runtime")
def activation_computed_on_an_array():
    def swish(t):
        a = t.numpy()  # <- here
        return wb.asarray(a / (1 + np.exp(-a)))

    x, y = regression_data()
    first, second = nn.Linear(3, 8), nn.Linear(8, 1)
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(second(swish(first(x))), y)
    tape.gradient(loss, first.parameters() + second.parameters())
    return tape


@broken("disconnected", op="numpy", cause="left_runtime")
def numpy_sine_in_the_model():
    t = wb.linspace(0, 3, 20)
    amplitude, frequency = wb.Variable(1.0, name="amplitude"), wb.Variable(1.5, name="frequency")
    with wb.GradientTape() as tape:
        wave = np.sin((frequency * t).numpy())  # <- here
        loss = ((amplitude * wave - wb.sin(2 * t)) ** 2).mean()
    tape.gradient(loss, [amplitude, frequency])
    return tape


@broken("disconnected", op="numpy", cause="left_runtime")
def branches_joined_by_numpy_concatenate():
    x, y = regression_data()
    left, right, head = nn.Linear(3, 4), nn.Linear(3, 4), nn.Linear(8, 1)
    with wb.GradientTape() as tape:
        a, b = left(x), right(x)
        joined = np.concatenate([a.numpy(), b.numpy()], axis=1)  # <- here
        loss = nn.mse_loss(head(joined), y)
    tape.gradient(loss, [layer.parameters() for layer in (left, right, head)])
    return tape


@broken("disconnected", op="item", cause="left_runtime")
def losses_summed_as_python_numbers():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        total = 0.0
        for example, target in zip(x, y, strict=True):
            error = nn.mse_loss(model(example), target)
            total += error.item()  # <- here
        loss = wb.asarray(total) / len(x)
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", op="float", cause="left_runtime")
def temperature_turned_into_a_float():
    x, labels = classification_data()
    model, temperature = nn.Linear(4, 3), wb.Variable(2.0, name="temperature")
    with wb.GradientTape() as tape:
        logits = model(x) / float(temperature)  # <- here
        loss = nn.cross_entropy(logits, labels)
    tape.gradient(loss, [*model.parameters(), temperature])
    return tape


@broken("disconnected", op="item", cause="left_runtime")
def decay_computed_by_the_math_module():
    times = [0.0, 1.0, 2.0, 3.0]
    measured = wb.asarray([2.0, 1.2, 0.7, 0.45])
    start, rate = wb.Variable(1.5, name="start"), wb.Variable(0.3, name="rate")

    def remaining(t):
        return start * math.exp(-rate.item() * t)  # <- here

    with wb.GradientTape() as tape:
        loss = nn.mse_loss(wb.stack([remaining(t) for t in times]), measured)
    tape.gradient(loss, [start, rate])
    return tape


@broken("disconnected", op="numpy", cause="left_runtime")
def features_rewrapped_in_a_new_variable_through_an_array():
    x, y = regression_data()
    body, head = nn.Linear(3, 6), nn.Linear(6, 1)
    with wb.GradientTape() as tape:
        features = wb.tanh(body(x))
        features = wb.Variable(features.numpy())  # <- here
        loss = nn.mse_loss(head(features), y)
    tape.gradient(loss, body.parameters() + head.parameters())
    return tape


@broken("disconnected", op="Variable", cause="left_runtime")
def loss_rewrapped_in_a_new_variable():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        error = nn.mse_loss(model(x), y)
        loss = wb.Variable(error)  # <- here
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", op="numpy", cause="left_runtime")
def harmless_logging_on_either_side_of_the_real_exit():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    log = []
    with wb.GradientTape() as tape:
        prediction = model(x)
        log.append(prediction.mean().item())
        residual = prediction.numpy() - y.numpy()  # <- here
        log.append(prediction.max().item())
        loss = wb.asarray(residual).square().mean()
    tape.gradient(loss, model.parameters())
    return tape


# Not watched


@broken("disconnected", cause="not_watched")
def weights_that_are_a_plain_tensor():
    x, y = regression_data()
    w = wb.random.normal((3, 1))
    b = wb.Variable(0.0, name="b")
    with wb.GradientTape() as tape:
        loss = ((x @ w + b - y) ** 2).mean()
    tape.gradient(loss, [w, b])
    return tape


@broken("disconnected", cause="not_watched")
def saliency_of_an_input_that_is_not_watched():
    x, _ = classification_data()
    model = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 3))
    with wb.GradientTape() as tape:
        score = model(x)[:, 1].sum()
    tape.gradient(score, x)
    return tape


@broken("disconnected", cause="not_watched")
def frozen_variable():
    x, y = regression_data()
    w = wb.Variable(wb.random.normal((3, 1)), name="w", trainable=False)
    b = wb.Variable(0.0, name="b")
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(x @ w + b, y)
    tape.gradient(loss, {"w": w, "b": b})
    return tape


@broken("disconnected", cause="not_watched")
def watch_called_too_late():
    x = wb.asarray([1.0, 2.0, 3.0])
    with wb.GradientTape() as tape:
        y = (x**3).sum()
        tape.watch(x)
    tape.gradient(y, x)
    return tape


@broken("disconnected", cause="not_watched")
def update_that_turns_the_variable_into_a_tensor():
    x, y = regression_data()
    w = wb.Variable(wb.zeros((3, 1)), name="w")
    for _ in range(5):
        with wb.GradientTape() as tape:
            loss = nn.mse_loss(x @ w, y)
        gradient = tape.gradient(loss, w)
        if gradient is None:
            break
        w = w - 0.1 * gradient
    return tape


# Outside the tape


@broken("disconnected", cause="outside_tape")
def loss_computed_after_the_block():
    x, labels = classification_data()
    model = nn.Linear(4, 3)
    with wb.GradientTape() as tape:
        logits = model(x)
    loss = nn.cross_entropy(logits, labels)
    tape.gradient(loss, model.parameters())
    return tape


@broken("disconnected", cause="outside_tape")
def mean_taken_in_the_call_to_gradient():
    x, y = regression_data()
    w = wb.Variable(wb.zeros((3, 1)), name="w")
    with wb.GradientTape() as tape:
        errors = (x @ w - y) ** 2
    tape.gradient(errors.mean(), w)
    return tape


@broken("disconnected", cause="outside_tape")
def loss_left_over_from_before_the_tape():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    first_loss = nn.mse_loss(model(x), y)
    with wb.GradientTape() as tape:
        nn.mse_loss(model(x), y)
    tape.gradient(first_loss, model.parameters())
    return tape


# Unused


@broken("disconnected", cause="unused")
def layer_that_forward_forgets():
    class Net(nn.Module):
        def __init__(self):
            self.fc1, self.fc2, self.fc3 = nn.Linear(4, 8), nn.Linear(8, 8), nn.Linear(8, 3)

        def forward(self, x):
            return self.fc3(wb.tanh(self.fc1(x)))

    x, labels = classification_data()
    net = Net()
    with wb.GradientTape() as tape:
        loss = nn.cross_entropy(net(x), labels)
    tape.gradient(loss, net.parameters())
    return tape


@broken("disconnected", cause="unused")
def result_of_a_layer_thrown_away():
    x, y = regression_data()
    norm, head = nn.LayerNorm(3), nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        norm(x)
        loss = nn.mse_loss(head(x), y)
    tape.gradient(loss, norm.parameters() + head.parameters())
    return tape


@broken("disconnected", cause="unused")
def scale_derived_before_the_tape_opened():
    x, y = regression_data()
    model, log_scale = nn.Linear(3, 1), wb.Variable(0.0, name="log_scale")
    scale = wb.exp(log_scale)
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(scale * model(x), y)
    tape.gradient(loss, [log_scale, *model.parameters()])
    return tape


@broken("disconnected", cause="unused")
def parameters_of_the_model_that_was_replaced():
    x, y = regression_data()
    model = nn.Linear(3, 1)
    opt = wb.optim.SGD(model.parameters(), lr=0.1)
    model = nn.Linear(3, 1)
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(model(x), y)
    tape.gradient(loss, opt.params)
    return tape
