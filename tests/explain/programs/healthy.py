import math
from itertools import pairwise

import numpy as np

import workbench as wb
from programs import healthy
from workbench import nn


def train(parameters, compute_loss, steps=3, lr=1e-2):
    opt = wb.optim.Adam(parameters, lr=lr)
    for _ in range(steps):
        with wb.GradientTape() as tape:
            loss = compute_loss()
        opt.step(tape.gradient(loss, parameters))
    return tape


def blobs(count=48, features=6, classes=3, spread=1.0):
    wb.random.seed(0)
    labels = wb.arange(count) % classes
    centres = 2 * wb.random.normal((classes, features))
    return centres[labels] + spread * wb.random.normal((count, features)), labels


def mlp(*widths, activation=nn.ReLU):
    layers = []
    for n_in, n_out in pairwise(widths):
        layers += [nn.Linear(n_in, n_out), activation()]
    return nn.Sequential(*layers[:-1])


# Dense and convolutional networks


@healthy
def multilayer_perceptron():
    x, labels = blobs()
    model = mlp(6, 32, 32, 3)
    return train(model.parameters(), lambda: nn.cross_entropy(model(x), labels), steps=10)


@healthy
def convolutions_with_batch_norm_and_pooling():
    wb.random.seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(8 * 3 * 3, 4)),
    )
    images, labels = wb.random.uniform((8, 1, 12, 12)), wb.random.integers(0, 4, 8)
    return train(model.parameters(), lambda: nn.cross_entropy(model(images), labels))


@healthy
def half_inactive_relus():
    wb.random.seed(0)
    weights = [wb.Variable(wb.random.normal((48, 48), std=(2 / 48) ** 0.5)) for _ in range(6)]
    h = wb.random.normal((32, 48))
    with wb.GradientTape() as tape:
        for w in weights:
            h = nn.relu(h @ w)
        loss = nn.mse_loss(h.mean(axis=1), 1.0)
    tape.gradient(loss, weights)
    return tape


@healthy
def batch_of_one():
    x, labels = blobs()
    model = mlp(6, 16, 16, 3)
    return train(model.parameters(), lambda: nn.cross_entropy(model(x[:1]), labels[:1]), steps=1)


@healthy
def deep_residual_network():
    class Block(nn.Module):
        def __init__(self, width):
            self.norm, self.body = nn.LayerNorm(width), mlp(width, 2 * width, width)

        def forward(self, x):
            return x + self.body(self.norm(x))

    x, labels = blobs()
    model = nn.Sequential(nn.Linear(6, 16), *[Block(16) for _ in range(30)], nn.Linear(16, 3))
    return train(model.parameters(), lambda: nn.cross_entropy(model(x), labels), 2, lr=1e-3)


@healthy
def shallow_sigmoid_network_learning_xor():
    wb.random.seed(0)
    x = wb.asarray([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    y = wb.asarray([[0.0], [1.0], [1.0], [0.0]])
    model = nn.Sequential(nn.Linear(2, 8), nn.Sigmoid(), nn.Linear(8, 1), nn.Sigmoid())
    return train(model.parameters(), lambda: nn.mse_loss(model(x), y), steps=60, lr=0.05)


@healthy
def heavy_dropout():
    x, labels = blobs()
    model = nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Dropout(0.8), nn.Linear(64, 3))
    return train(model.parameters(), lambda: nn.cross_entropy(model(x), labels))


@healthy
def last_layer_that_starts_at_zero():
    x, labels = blobs()
    body, head = mlp(6, 16, 16, activation=nn.Tanh), nn.Linear(16, 3)
    head.weight.assign(wb.zeros((3, 16)))
    parameters = body.parameters() + head.parameters()
    return train(parameters, lambda: nn.cross_entropy(head(body(x)), labels), steps=1)


@healthy
def embeddings_with_unused_rows():
    wb.random.seed(0)
    embed, head = nn.Embedding(500, 8, padding_idx=0), nn.Linear(8, 2)
    tokens = wb.asarray([[5, 17, 0, 0], [230, 5, 41, 0], [7, 8, 9, 499]])

    def loss():
        return nn.cross_entropy(head(embed(tokens).mean(axis=1)), wb.asarray([0, 1, 1]))

    return train(embed.parameters() + head.parameters(), loss)


# Attention


@healthy
def transformer_with_causal_and_padding_masks():
    wb.random.seed(0)
    embed, head = nn.Embedding(20, 16), nn.Linear(16, 20)
    blocks = [nn.TransformerEncoderLayer(16, 2, 32, batch_first=True) for _ in range(2)]
    padding = wb.arange(8) >= wb.asarray([8, 5, 3, 6])[:, None]
    tokens = wb.where(padding, 0, wb.random.integers(1, 20, (4, 8)))

    def loss():
        h = embed(tokens)
        for block in blocks:
            h = block(h, src_key_padding_mask=padding, is_causal=True)
        logits = head(h[:, :-1]).reshape(-1, 20)
        return nn.cross_entropy(logits, tokens[:, 1:].reshape(-1), ignore_index=0)

    return train([part.parameters() for part in (embed, *blocks, head)], loss)


@healthy
def hand_written_attention_with_an_infinite_mask():
    wb.random.seed(0)
    x, project = wb.random.normal((2, 6, 8)), nn.Linear(8, 24)

    def loss():
        q, k, v = wb.split(project(x), 3, axis=-1)
        scores = q @ k.transpose(1, 2) / math.sqrt(8)
        scores = scores + wb.triu(wb.full((6, 6), -math.inf), k=1)
        return nn.mse_loss(nn.softmax(scores) @ v, x)

    return train(project.parameters(), loss)


@healthy
def hand_written_attention_with_a_large_negative_mask():
    wb.random.seed(0)
    x, project = wb.random.normal((4, 10, 8)), nn.Linear(8, 24)
    padding = wb.arange(10) >= wb.asarray([10, 2, 1, 3])[:, None]

    def loss():
        q, k, v = wb.split(project(x), 3, axis=-1)
        scores = wb.einsum("bqd,bkd->bqk", q, k) / math.sqrt(8)
        weights = nn.softmax(scores.masked_fill(padding[:, None, :], -1e9))
        return nn.mse_loss(weights @ v, x)

    return train(project.parameters(), loss)


@healthy
def mask_made_as_the_log_of_zeros_and_ones():
    x, labels = blobs()
    model = nn.Linear(6, 5)
    allowed = wb.asarray([1.0, 1.0, 1.0, 0.0, 0.0])
    return train(model.parameters(), lambda: nn.cross_entropy(model(x) + wb.log(allowed), labels))


@healthy
def library_attention_with_a_query_that_may_look_nowhere():
    wb.random.seed(0)
    x, project = wb.random.normal((1, 5, 8)), nn.Linear(8, 24)
    earlier = wb.tril(wb.ones((5, 5)), k=-1) > 0

    def loss():
        q, k, v = wb.split(project(x), 3, axis=-1)
        return nn.mse_loss(nn.scaled_dot_product_attention(q, k, v, attn_mask=earlier), x)

    return train(project.parameters(), loss)


@healthy
def maximum_over_tokens_with_padding_at_minus_infinity():
    wb.random.seed(0)
    x, encode = wb.random.normal((3, 5, 4)), nn.Linear(4, 6)
    real = (wb.arange(5) < wb.asarray([5, 2, 3])[:, None])[..., None]

    def loss():
        return nn.mse_loss(wb.where(real, encode(x), -math.inf).max(axis=1), 1.0)

    return train(encode.parameters(), loss)


# Recurrent networks


@healthy
def plain_recurrent_network():
    wb.random.seed(0)
    read, carry, head = nn.Linear(3, 16), nn.Linear(16, 16), nn.Linear(16, 3)
    sequence = wb.random.normal((21, 8, 3))

    def loss():
        h, total = wb.zeros((8, 16)), 0.0
        for t in range(20):
            h = wb.tanh(read(sequence[t]) + carry(h))
            total = total + nn.mse_loss(head(h), sequence[t + 1])
        return total / 20

    return train([layer.parameters() for layer in (read, carry, head)], loss)


@healthy
def long_short_term_memory():
    wb.random.seed(0)
    gates, head = nn.Linear(3 + 12, 4 * 12), nn.Linear(12, 2)
    sequence, labels = wb.random.normal((60, 8, 3)), wb.random.integers(0, 2, 8)

    def loss():
        h = c = wb.zeros((8, 12))
        for x in sequence:
            i, f, g, o = wb.split(gates(wb.concat([x, h], axis=1)), 4, axis=1)
            c = nn.sigmoid(f) * c + nn.sigmoid(i) * wb.tanh(g)
            h = nn.sigmoid(o) * wb.tanh(c)
        return nn.cross_entropy(head(h), labels)

    return train(gates.parameters() + head.parameters(), loss)


@healthy
def gated_recurrent_unit():
    class GRU(nn.Module):
        def __init__(self, inputs, width):
            self.update, self.reset, self.new = (nn.Linear(inputs + width, width) for _ in range(3))

        def forward(self, x, h):
            both = wb.concat([x, h], axis=1)
            z, r = nn.sigmoid(self.update(both)), nn.sigmoid(self.reset(both))
            return z * h + (1 - z) * wb.tanh(self.new(wb.concat([x, r * h], axis=1)))

    wb.random.seed(0)
    cell, sequence = GRU(2, 10), wb.random.normal((15, 8, 2))

    def loss():
        h = wb.zeros((8, 10))
        for x in sequence:
            h = cell(x, h)
        return nn.mse_loss(h.sum(axis=1), sequence.mean(axis=(0, 2)))

    return train(cell.parameters(), loss)


# Small and large gradients that are as they should be


@healthy
def converged_regression():
    wb.random.seed(0)
    x = wb.random.normal((40, 3))
    y = x @ wb.asarray([1.1, -2.3, 0.7]) + 0.3
    w, b = wb.Variable(wb.zeros(3), name="w"), wb.Variable(0.0, name="b")
    opt = wb.optim.SGD([w, b], lr=0.1)
    for _ in range(150):
        with wb.GradientTape() as tape:
            loss = ((x @ w + b - y) ** 2).mean()
        opt.step(tape.gradient(loss, [w, b]))
    return tape


@healthy
def converged_classifier():
    x, labels = blobs(spread=0.3)
    model = mlp(6, 16, 3, activation=nn.GELU)
    return train(model.parameters(), lambda: nn.cross_entropy(model(x), labels), 100, lr=0.05)


@healthy
def exactly_at_the_minimum():
    w = wb.Variable([1.0, -2.0], name="w")
    with wb.GradientTape() as tape:
        loss = ((w - wb.asarray([1.0, -2.0])) ** 2).sum()
    tape.gradient(loss, w)
    return tape


@healthy
def confident_and_right_with_a_sigmoid_output():
    x, labels = blobs(classes=2, spread=0.3)
    y = labels.astype(wb.float32)[:, None]
    model = nn.Sequential(nn.Linear(6, 1), nn.Sigmoid())
    return train(model.parameters(), lambda: nn.binary_cross_entropy(model(x), y), 80, lr=0.2)


@healthy
def hinge_loss_with_most_margins_met():
    x, labels = blobs(count=96, classes=2, spread=2.0)
    y = 2.0 * labels.astype(wb.float32) - 1
    w = wb.Variable(wb.zeros(6), name="w")
    return train([w], lambda: nn.relu(1 - y * (x @ w)).mean() + 0.01 * (w @ w), 30, lr=0.05)


@healthy
def unscaled_but_finite_data():
    rng = np.random.default_rng(0)
    area = rng.uniform(500, 4000, (30, 1)).astype(np.float32)
    price = 210 * area + 30000
    wb.random.seed(0)
    model = nn.Linear(1, 1)
    return train(model.parameters(), lambda: nn.mse_loss(model(area), price))


@healthy
def regulariser_with_a_tiny_coefficient():
    x, labels = blobs()
    model = mlp(6, 16, 3)

    def loss():
        decay = sum((p**2).sum() for p in model.parameters())
        return nn.cross_entropy(model(x), labels) + 1e-8 * decay

    return train(model.parameters(), loss)


@healthy
def mean_over_a_great_many_pixels():
    wb.random.seed(0)
    image = wb.random.uniform((512, 512))
    canvas = wb.Variable(wb.zeros((512, 512)), name="canvas")
    return train([canvas], lambda: ((nn.sigmoid(canvas) - image) ** 2).mean(), steps=1)


@healthy
def half_precision_within_range():
    x, labels = blobs()
    model = nn.Sequential(
        nn.Linear(6, 16, dtype=wb.float16), nn.ReLU(), nn.Linear(16, 3, dtype=wb.float16)
    )
    with wb.GradientTape() as tape:
        logits = model(x.astype(wb.float16)).astype(wb.float32)
        scaled_loss = 1024 * nn.cross_entropy(logits, labels)
    tape.gradient(scaled_loss, model.parameters())
    return tape


@healthy
def tanh_units_driven_to_their_ends_by_noisy_labels():
    wb.random.seed(0)
    x = wb.random.normal((128, 2))
    labels = (x[:, 0] * x[:, 1] + 0.3 * wb.random.normal((128,)) > 0).astype(wb.int64)
    model = mlp(2, 16, 16, 2, activation=nn.Tanh)
    return train(model.parameters(), lambda: nn.cross_entropy(model(x), labels), 300, lr=0.05)


@healthy
def hinge_loss_with_every_margin_met():
    x, w = wb.asarray([[1.0, 2.0], [2.0, 1.0]]), wb.Variable([3.0, 3.0], name="w")
    return train([w], lambda: nn.relu(1 - x @ w).mean(), steps=1)


@healthy
def larger_of_two_variables():
    a, b = wb.Variable(1.0), wb.Variable(2.0)
    return train([a, b], lambda: wb.maximum(a, b), steps=1)


@healthy
def formula_with_large_factors():
    years = wb.Variable(3.0, name="years")
    return train([years], lambda: years * 365 * 24 * 60 * 60, steps=1)


@healthy
def running_mean_that_forgets_on_purpose():
    level = wb.Variable(1.0, name="level")

    def mean():
        result = 0.0
        for _ in range(100):
            result = 0.5 * result + 0.5 * level
        return result

    return train([level], mean, steps=1)


@healthy
def errors_summed_along_a_trajectory():
    thrust = wb.Variable(1.0, name="thrust")

    def loss():
        position = speed = total = 0.0
        for _ in range(1000):
            speed = speed + 0.1 * thrust
            position = position + 0.1 * speed
            total = total + (position - 1) ** 2
        return total

    return train([thrust], loss, steps=1)


# Paths that are cut on purpose


@healthy
def straight_through_estimator():
    def quantise(z):
        return z + wb.stop_gradient(wb.round(z) - z)

    x, _ = blobs()
    encoder, decoder = nn.Linear(6, 4), nn.Linear(4, 6)
    parameters = encoder.parameters() + decoder.parameters()
    return train(parameters, lambda: nn.mse_loss(decoder(quantise(encoder(x))), x))


@healthy
def sign_with_a_custom_gradient():
    @wb.custom_gradient
    def binarise(w):
        return wb.sign(w), lambda g: g

    x, labels = blobs()
    w = wb.Variable(wb.random.normal((6, 3), std=0.1), name="w")
    return train([w], lambda: nn.cross_entropy(0.2 * x @ binarise(w), labels))


@healthy
def soft_threshold_that_uses_sign():
    x, labels = blobs()
    w = wb.Variable(wb.random.normal((6, 3), std=0.5), name="w")

    def loss():
        shrunk = wb.sign(w) * nn.relu(abs(w) - 0.1)
        return nn.cross_entropy(x @ shrunk, labels)

    return train([w], loss)


@healthy
def target_network_behind_stop_gradient():
    wb.random.seed(0)
    online, target = mlp(4, 16, 2), mlp(4, 16, 2)
    states, following = wb.random.normal((32, 4)), wb.random.normal((32, 4))
    actions, rewards = wb.random.integers(0, 2, (32, 1)), wb.random.uniform((32,))

    def loss():
        goal = rewards + 0.99 * wb.stop_gradient(target(following).max(axis=1))
        chosen = wb.take_along_axis(online(states), actions, axis=1)[:, 0]
        return nn.huber_loss(chosen, goal)

    return train(online.parameters(), loss)


@healthy
def accuracy_logged_inside_the_tape():
    x, labels = blobs()
    model, history = mlp(6, 16, 3), []

    def loss():
        logits = model(x)
        accuracy = (logits.argmax(axis=1) == labels).astype(wb.float32).mean()
        value = nn.cross_entropy(logits, labels)
        history.append((value.item(), float(accuracy), np.abs(logits.numpy()).max()))
        return value

    return train(model.parameters(), loss)


@healthy
def logged_metric_that_is_nan():
    x, labels = blobs()
    model, recalls = nn.Linear(6, 4), []

    def loss():
        logits = model(x)
        truth = nn.one_hot(labels, 4).astype(wb.float32)
        hits = (nn.softmax(logits) * truth).sum(axis=0)
        recalls.append((hits / truth.sum(axis=0)).tolist())  # The last class never occurs.
        return nn.cross_entropy(logits, labels)

    return train(model.parameters(), loss)


# Guards that work


@healthy
def safe_double_where():
    x = wb.Variable([-1.0, 0.0, 4.0, 9.0], name="x")
    with wb.GradientTape() as tape:
        positive = x > 0
        y = wb.where(positive, wb.sqrt(wb.where(positive, x, 1.0)), 0.0)
    tape.gradient(y, x)
    return tape


@healthy
def missing_targets_replaced_before_use():
    wb.random.seed(0)
    x, y = wb.random.normal((12, 3)), wb.random.normal((12, 1))
    y[4, 0] = math.nan
    model = nn.Linear(3, 1)

    def loss():
        known = ~wb.isnan(y)
        error = model(x) - wb.where(known, y, 0.0)
        return (error**2 * known).sum() / known.sum()

    return train(model.parameters(), loss)


@healthy
def stable_hand_written_softmax():
    logits = wb.Variable([[1000.0, 999.0, 998.5], [-500.0, -501.0, -499.0]], name="logits")
    with wb.GradientTape() as tape:
        e = wb.exp(logits - wb.stop_gradient(logits.max(axis=1, keepdims=True)))
        p = e / e.sum(axis=1, keepdims=True)
        loss = -wb.log(p[:, 1]).mean()
    tape.gradient(loss, logits)
    return tape


@healthy
def distances_with_an_epsilon_under_the_root():
    wb.random.seed(0)
    z = wb.Variable(wb.random.normal((8, 2)), name="z")

    def stress():
        distances = wb.sqrt(((z[:, None] - z) ** 2).sum(axis=-1) + 1e-12)
        return ((distances - 1) ** 2).mean()

    return train([z], stress)


@healthy
def clipped_probabilities_and_gradients():
    x, labels = blobs(classes=2)
    y, model = labels.astype(wb.float32)[:, None], nn.Linear(6, 1)
    opt = wb.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(4):
        with wb.GradientTape() as tape:
            p = wb.clip(nn.sigmoid(model(x)), 0.05, 0.95)
            loss = -(y * wb.log(p) + (1 - y) * wb.log(1 - p)).mean()
        gradients, _ = wb.optim.clip_grad_norm(tape.gradient(loss, model.parameters()), 1.0)
        opt.step(gradients)
    return tape


# Other ways to take a gradient


@healthy
def gradient_penalty():
    x, _ = blobs()
    critic = mlp(6, 16, 1, activation=nn.Tanh)

    def loss():
        with wb.GradientTape() as inner:
            inner.watch(x)
            score = critic(x)
        size = wb.linalg.vector_norm(inner.gradient(score, x), axis=1)
        return score.mean() + 10 * ((size - 1) ** 2).mean()

    return train(critic.parameters(), loss)


@healthy
def two_losses_on_one_persistent_tape():
    real, _ = blobs()
    generator, critic = mlp(2, 16, 6), mlp(6, 16, 1)
    with wb.GradientTape(persistent=True) as tape:
        fake_score = critic(generator(wb.random.normal((48, 2))))
        critic_loss = nn.softplus(fake_score).mean() + nn.softplus(-critic(real)).mean()
        generator_loss = nn.softplus(-fake_score).mean()
    tape.gradient(critic_loss, critic.parameters())
    tape.gradient(generator_loss, generator.parameters())
    return tape


@healthy
def recorded_training_steps():
    x, labels = blobs()
    model = mlp(6, 16, 3)
    with wb.record() as recording:
        train(model.parameters(), lambda: nn.cross_entropy(model(x), labels), steps=2)
    return recording
