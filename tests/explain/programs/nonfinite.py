import math

import numpy as np

import workbench as wb
from programs import broken
from workbench import nn

# Roots


@broken("nonfinite", op="sqrt", index=(17,))
def distance_to_a_centre_that_is_one_of_the_points():
    wb.random.seed(0)
    points = wb.random.normal((30, 2))
    centre = wb.Variable(points[17], name="centre")
    with wb.GradientTape() as tape:
        d = points - centre
        dist = wb.sqrt((d * d).sum(axis=1))  # <- here
        loss = dist.mean()
    tape.gradient(loss, centre)
    return tape


@broken("nonfinite", op="sqrt")
def pairwise_distances_include_the_diagonal():
    def pairwise(z):
        squared = ((z[:, None, :] - z[None, :, :]) ** 2).sum(axis=-1)
        return squared.sqrt()  # <- here

    wb.random.seed(0)
    encoder = nn.Linear(6, 3)
    x = wb.random.normal((8, 6))
    with wb.GradientTape() as tape:
        stress = ((pairwise(encoder(x)) - 1.0) ** 2).mean()
    tape.gradient(stress, encoder.parameters())
    return tape


@broken("nonfinite", op="sqrt", index=(2,))
def root_of_a_variance_that_went_negative():
    variance = wb.Variable([1.0, 0.8, 0.25, 1.5], name="variance")
    for _ in range(10):
        with wb.GradientTape() as tape:
            spread = wb.sqrt(variance)  # <- here
            loss = spread.sum()
        gradient = tape.gradient(loss, variance)
        if math.isnan(loss.item()):
            break
        variance -= 0.1 * gradient
    return tape


@broken("nonfinite", op="pow", index=())
def root_mean_square_of_a_perfect_fit():
    x = wb.asarray([1.0, 2.0, 3.0, 4.0])
    slope = wb.Variable(2.0, name="slope")
    with wb.GradientTape() as tape:
        mse = ((slope * x - 2 * x) ** 2).mean()
        rmse = mse**0.5  # <- here
    tape.gradient(rmse, slope)
    return tape


@broken("nonfinite", op="pow", index=(1,))
def fractional_power_of_a_negative_reading():
    readings = wb.asarray([0.4, -0.02, 0.9, 0.7])
    gain = wb.Variable(1.1, name="gain")
    with wb.GradientTape() as tape:
        corrected = (gain * readings) ** 2.2  # <- here
        loss = nn.l1_loss(corrected, wb.asarray([0.2, 0.0, 0.8, 0.5]))
    tape.gradient(loss, gain)
    return tape


@broken("nonfinite", op="sqrt", index=(3,))
def spring_of_no_length_in_every_time_step():
    def energy(positions):
        gaps = positions[1:] - positions[:-1]
        lengths = wb.sqrt(wb.square(gaps).sum(axis=1))  # <- here
        return ((lengths - 1) ** 2).sum()

    chain = wb.Variable([[0.0, 0], [1, 0], [2, 1], [3, 1], [3, 1], [4, 2]], name="chain")
    with wb.GradientTape() as tape:
        total = 0
        for t in range(25):
            total = total + energy(chain * (1 + 0.01 * t))
    tape.gradient(total, chain)
    return tape


@broken("nonfinite", op="sqrt", index=(0,))
def functional_gradient_of_a_length_at_the_origin():
    def total_length(vectors):
        return wb.sqrt((vectors**2).sum(axis=1)).sum()  # <- here

    with wb.record() as recording:
        wb.grad(total_length)(wb.asarray([[0.0, 0.0], [3.0, 4.0]]))
    return recording


# Logarithms


@broken("nonfinite", op="log", index=(2,))
def log_of_a_count_of_zero():
    counts = wb.asarray([12.0, 5.0, 0.0, 31.0])
    rate = wb.Variable(1.5, name="rate")
    with wb.GradientTape() as tape:
        predicted = wb.log(rate * counts)  # <- here
        loss = ((predicted - wb.asarray([3.0, 2.0, 0.5, 4.0])) ** 2).mean()
    tape.gradient(loss, rate)
    return tape


@broken("nonfinite", op="log", index=(3,))
def hand_written_binary_cross_entropy_with_a_sure_prediction():
    def bce(p, y):
        if_true = y * wb.log(p)
        if_false = (1 - y) * wb.log(1 - p)  # <- here
        return -(if_true + if_false).mean()

    x = wb.asarray([-1.0, 0.5, 2.0, 25.0, -0.3, 1.2])
    y = wb.asarray([0.0, 1.0, 1.0, 1.0, 0.0, 1.0])
    w, b = wb.Variable(1.0, name="w"), wb.Variable(0.0, name="b")
    with wb.GradientTape() as tape:
        loss = bce(nn.sigmoid(w * x + b), y)
    tape.gradient(loss, [w, b])
    return tape


@broken("nonfinite", op="log", index=(1, 2))
def entropy_of_a_policy_with_a_forbidden_action():
    wb.random.seed(0)
    policy = nn.Linear(4, 3)
    forbidden = wb.asarray([[False, False, False], [False, False, True]])
    with wb.GradientTape() as tape:
        logits = policy(wb.random.normal((2, 4))).masked_fill(forbidden, -1e9)
        p = nn.softmax(logits)
        log_p = wb.log(p)  # <- here
        entropy = -(p * log_p).sum(axis=1).mean()
    tape.gradient(entropy, policy.parameters())
    return tape


@broken("nonfinite", op="log", index=())
def noise_level_trained_past_zero():
    wb.random.seed(0)
    residuals = 0.01 * wb.random.normal((50,))
    sigma = wb.Variable(1.0, name="sigma")
    opt = wb.optim.SGD([sigma], lr=0.1)
    for _ in range(30):
        with wb.GradientTape() as tape:
            misfit = (residuals**2).mean() / (2 * sigma**2)
            loss = misfit + wb.log(sigma)  # <- here
        gradients = tape.gradient(loss, [sigma])
        if not wb.isfinite(loss):
            break
        opt.step(gradients)
    return tape


@broken("nonfinite", op="log", index=(1,))
def log_clipped_after_instead_of_before():
    weights = wb.Variable([0.7, 0.0, 0.3], name="weights")
    with wb.GradientTape() as tape:
        logs = wb.log(weights)  # <- here
        loss = -wb.clip(logs, -20, 0).mean()
    tape.gradient(loss, weights)
    return tape


@broken("nonfinite", op="log", index=())
def likelihood_multiplied_until_it_underflows():
    wb.random.seed(0)
    flips = wb.random.bernoulli(0.5, (400,))
    bias = wb.Variable(0.45, name="bias")
    with wb.GradientTape() as tape:
        likelihood = wb.where(flips, bias, 1 - bias).prod()
        loss = -wb.log(likelihood)  # <- here
    tape.gradient(loss, bias)
    return tape


# Division


@broken("nonfinite", op="divide")
def standardising_a_pruned_unit():
    class Standardise(nn.Module):
        def forward(self, x):
            centred = x - x.mean(axis=0)
            spread = x.std(axis=0)
            return centred / spread  # <- here

    wb.random.seed(0)
    x = wb.random.normal((16, 4))
    model = nn.Sequential(nn.Linear(4, 4, bias=False), Standardise(), nn.Linear(4, 1))
    model[0].weight.assign(model[0].weight * wb.asarray([[1.0], [1.0], [0.0], [1.0]]))
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(model(x), wb.random.normal((16, 1)))
    tape.gradient(loss, model.parameters())
    return tape


@broken("nonfinite", op="divide")
def mean_over_the_tokens_of_an_empty_sentence():
    wb.random.seed(0)
    embed, head = nn.Embedding(10, 4), nn.Linear(4, 2)
    tokens = wb.asarray([[3, 4, 0], [0, 0, 0], [7, 2, 9]])
    with wb.GradientTape() as tape:
        real = (tokens != 0).astype(wb.float32)[..., None]
        summed = (embed(tokens) * real).sum(axis=1)
        pooled = summed / real.sum(axis=1)  # <- here
        loss = nn.cross_entropy(head(pooled), wb.asarray([0, 1, 1]))
    tape.gradient(loss, embed.parameters() + head.parameters())
    return tape


@broken("nonfinite", op="divide", index=(4,))
def percentage_error_against_a_target_of_zero():
    wb.random.seed(0)
    x = wb.random.normal((6, 3))
    sales = wb.asarray([3.0, 1.0, 8.0, 2.0, 0.0, 5.0])
    w = wb.Variable(wb.random.normal((3,)), name="w")
    with wb.GradientTape() as tape:
        error = x @ w - sales
        relative = error / sales  # <- here
        loss = abs(relative).mean()
    tape.gradient(loss, w)
    return tape


@broken("nonfinite", op="divide", index=(1,))
def infinite_ratio_hidden_by_arctangent():
    rise = wb.asarray([1.0, 2.0, 0.5])
    run = wb.Variable([2.0, 0.0, 1.0], name="run")
    with wb.GradientTape() as tape:
        slope = rise / run  # <- here
        loss = ((wb.atan(slope) - 0.7) ** 2).sum()
    tape.gradient(loss, run)
    return tape


@broken("nonfinite", op="std")
def sample_deviation_of_a_last_batch_of_one():
    wb.random.seed(0)
    data = wb.random.normal((17, 5))
    model = nn.Linear(5, 3)
    opt = wb.optim.SGD(model.parameters(), lr=0.01)
    for start in range(0, len(data), 8):
        with wb.GradientTape() as tape:
            features = model(data[start : start + 8])
            spread = features.std(axis=0, correction=1)  # <- here
            loss = ((spread - 1) ** 2).mean()
        opt.step(tape.gradient(loss, model.parameters()))
    return tape


@broken("nonfinite", op="acos", index=(1,))
def angle_between_parallel_directions():
    directions = wb.Variable([[0.6, 0.8], [1.0, 0.0], [0.0, 1.0]], name="directions")
    with wb.GradientTape() as tape:
        cosines = directions @ wb.asarray([1.0, 0.0])
        angles = wb.acos(cosines)  # <- here
        loss = angles.mean()
    tape.gradient(loss, directions)
    return tape


# Overflow


@broken("nonfinite", op="exp", index=(1, 2))
def hand_written_softmax():
    def softmax(z):
        e = wb.exp(z)  # <- here
        return e / e.sum(axis=1, keepdims=True)

    logits = wb.Variable([[1.0, 2.0, 0.5], [0.3, -1.0, 4.8]], name="logits")
    temperature = 0.05
    with wb.GradientTape() as tape:
        p = softmax(logits / temperature)
        loss = ((p - wb.eye(3)[:2]) ** 2).sum()
    tape.gradient(loss, logits)
    return tape


@broken("nonfinite", op="divide")
def hand_written_softmax_whose_row_underflows():
    points = wb.asarray([[0.1, 0.2], [30.0, 40.0], [0.9, 1.1]])
    centres = wb.Variable([[0.0, 0.0], [1.0, 1.0]], name="centres")
    with wb.GradientTape() as tape:
        squared = ((points[:, None] - centres) ** 2).sum(axis=-1)
        closeness = wb.exp(-squared)
        shares = closeness / closeness.sum(axis=1, keepdims=True)  # <- here
        loss = (shares * squared).sum()
    tape.gradient(loss, centres)
    return tape


@broken("nonfinite", op="exp", index=(0,))
def hand_written_sigmoid_is_finite_only_going_forward():
    def sigmoid(z):
        e = wb.exp(-z)  # <- here
        return 1 / (1 + e)

    x = wb.asarray([-120.0, -1.0, 0.5, 2.0])
    w = wb.Variable(1.0, name="w")
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(sigmoid(w * x), wb.asarray([0.0, 0.0, 1.0, 1.0]))
    tape.gradient(loss, w)
    return tape


@broken("nonfinite", op="exp")
def poisson_regression_on_the_calendar_year():
    years = wb.arange(2001, 2011).astype(wb.float32)
    cases = wb.asarray([3.0, 4, 4, 6, 7, 9, 8, 12, 15, 14])
    params = {"slope": wb.Variable(0.0), "offset": wb.Variable(0.0)}
    opt = wb.optim.Adam(params, lr=0.05)
    for _ in range(2):
        with wb.GradientTape() as tape:
            log_rate = params["slope"] * years + params["offset"]
            rate = wb.exp(log_rate)  # <- here
            loss = (rate - cases * log_rate).mean()
        opt.step(tape.gradient(loss, params))
    return tape


@broken("nonfinite", op="exp", index=(2,))
def hand_written_softplus():
    x = wb.asarray([10.0, 30.0, 100.0, -20.0])
    with wb.GradientTape() as tape:
        tape.watch(x)
        y = wb.log(1 + wb.exp(x))  # <- here
    tape.gradient(y, x)
    return tape


@broken("nonfinite", op="mse_loss")
def learning_rate_too_large_stopped_at_the_first_infinite_loss():
    wb.random.seed(0)
    x = 10 * wb.random.normal((32, 4))
    y = x.sum(axis=1, keepdims=True)
    model = nn.Linear(4, 1)
    opt = wb.optim.SGD(model.parameters(), lr=1.0)
    for _ in range(50):
        with wb.GradientTape() as tape:
            prediction = model(x)
            loss = nn.mse_loss(prediction, y)  # <- here
        gradients = tape.gradient(loss, model.parameters())
        if not math.isfinite(loss.item()):
            break
        opt.step(gradients)
    return tape


@broken("nonfinite", op="matmul")
def learning_rate_too_large_left_running():
    wb.random.seed(0)
    x = 10 * wb.random.normal((32, 4))
    y = x.sum(axis=1)
    w = wb.Variable(wb.zeros(4), name="w")
    for _ in range(40):
        with wb.GradientTape() as tape:
            prediction = x @ w  # <- here
            loss = ((prediction - y) ** 2).mean()
        w -= 1.0 * tape.gradient(loss, w)
    return tape


# Masks


@broken("nonfinite", op="softmax")
def attention_over_a_sequence_that_is_all_padding():
    def attend(q, k, v, padding):
        scores = q @ k.transpose(1, 2) / math.sqrt(q.shape[-1])
        scores = scores.masked_fill(padding[:, None, :], -math.inf)
        weights = nn.softmax(scores, axis=-1)  # <- here
        return weights @ v

    wb.random.seed(0)
    x = wb.random.normal((3, 4, 8))
    padding = wb.arange(4) >= wb.asarray([4, 0, 2])[:, None]
    project = nn.Linear(8, 24)
    with wb.GradientTape() as tape:
        loss = attend(*wb.split(project(x), 3, axis=-1), padding).square().mean()
    tape.gradient(loss, project.parameters())
    return tape


@broken("nonfinite", op="softmax")
def causal_mask_that_also_hides_the_diagonal():
    wb.random.seed(0)
    x = wb.random.normal((5, 8))
    wq, wk = (wb.Variable(0.3 * wb.random.normal((8, 8))) for _ in range(2))
    with wb.GradientTape() as tape:
        mask = wb.triu(wb.full((5, 5), -math.inf))
        scores = (x @ wq) @ (x @ wk).T + mask
        mixed = nn.softmax(scores) @ x  # <- here
        loss = nn.mse_loss(mixed, x)
    tape.gradient(loss, [wq, wk])
    return tape


@broken("nonfinite", op="multiply")
def recorded_mask_made_by_multiplying_with_infinity():
    wb.random.seed(0)
    scores = wb.random.normal((4, 4))
    with wb.record() as recording:
        future = 1 - wb.tril(wb.ones((4, 4)))
        masked = scores + future * -math.inf  # <- here
        nn.softmax(masked)[:, 0].sum()
    return recording


@broken("nonfinite", op="multiply", index=(1, 2))
def entropy_of_masked_log_probabilities():
    logits = wb.Variable([[0.2, -0.4, 1.0], [0.5, 0.1, -0.3]], name="logits")
    legal = wb.asarray([[True, True, True], [True, True, False]])
    with wb.GradientTape() as tape:
        log_p = nn.log_softmax(wb.where(legal, logits, -math.inf))
        terms = wb.exp(log_p) * log_p  # <- here
        entropy = -terms.sum(axis=1).mean()
    tape.gradient(entropy, logits)
    return tape


@broken("nonfinite", op="cross_entropy")
def label_whose_logit_is_masked_out():
    wb.random.seed(0)
    policy = nn.Linear(5, 4)
    illegal = wb.asarray([False, False, False, True])
    moves = wb.asarray([0, 3, 1])
    with wb.GradientTape() as tape:
        logits = policy(wb.random.normal((3, 5))).masked_fill(illegal, -math.inf)
        loss = nn.cross_entropy(logits, moves)  # <- here
    tape.gradient(loss, policy.parameters())
    return tape


@broken("nonfinite", op="sqrt", index=(0,))
def harmless_causal_mask_before_a_root_at_zero():
    wb.random.seed(0)
    x = wb.random.normal((6, 8))
    query, key = nn.Linear(8, 8), nn.Linear(8, 8, bias=False)
    with wb.GradientTape() as tape:
        scores = query(x) @ key(x).T / 8**0.5
        scores = scores + wb.triu(wb.full((6, 6), -math.inf), k=1)
        moved = nn.softmax(scores) @ x - x  # The first token sees only itself.
        loss = wb.sqrt((moved**2).sum(axis=1)).mean()  # <- here
    tape.gradient(loss, query.parameters() + key.parameters())
    return tape


# The unselected branch of where


@broken("nonfinite", op="sqrt", index=(0,))
def where_does_not_guard_a_root():
    x = wb.asarray([-1.0, 4.0])
    with wb.GradientTape() as tape:
        tape.watch(x)
        y = wb.where(x > 0, wb.sqrt(x), 0)  # <- here
    tape.gradient(y, x)
    return tape


@broken("nonfinite", op="divide", index=(2,))
def where_does_not_guard_sinc():
    def sinc(x):
        ratio = wb.sin(x) / x  # <- here
        return wb.where(x == 0, 1.0, ratio)

    t = wb.linspace(-2, 2, 5)
    frequency = wb.Variable(1.3, name="frequency")
    with wb.GradientTape() as tape:
        loss = nn.mse_loss(sinc(frequency * t), wb.asarray([0.0, 0.6, 1.0, 0.6, 0.0]))
    tape.gradient(loss, frequency)
    return tape


@broken("nonfinite", op="exp", index=(1, 0))
def where_does_not_guard_a_hand_written_elu():
    class Elu(nn.Module):
        def forward(self, x):
            below = wb.exp(x) - 1  # <- here
            return wb.where(x > 0, x, below)

    x = wb.asarray([[0.5, -1.0], [95.0, 2.0], [-0.2, 0.1]])
    scale = wb.Variable([1.0, 1.0], name="scale")
    with wb.GradientTape() as tape:
        loss = Elu()(x * scale).mean()
    tape.gradient(loss, scale)
    return tape


# The range of float16


@broken("nonfinite", op="astype", index=(2, 0))
def house_prices_cast_to_half_precision():
    wb.random.seed(0)
    houses = wb.asarray([[42000.0, 2.0], [58000.0, 3.0], [250000.0, 5.0]])
    importance = wb.Variable(wb.ones(2), name="importance")
    model = nn.Linear(2, 1, dtype=wb.float16)
    with wb.GradientTape() as tape:
        x = (importance * houses).astype(wb.float16)  # <- here
        loss = model(x / 1000).square().mean()
    tape.gradient(loss, [importance, *model.parameters()])
    return tape


@broken("nonfinite", op="square", index=(1,))
def squared_error_past_half_precision():
    w = wb.Variable(wb.asarray([1.0, 1.0, 1.0], dtype=wb.float16), name="w")
    target = wb.asarray([20.0, 300.0, 90.0], dtype=wb.float16)
    with wb.GradientTape() as tape:
        squared = wb.square(w - target)  # <- here
        loss = wb.sqrt(squared.mean())
    tape.gradient(loss, w)
    return tape


@broken("nonfinite", op="sum", index=())
def summed_pixels_past_half_precision():
    wb.random.seed(0)
    image = wb.random.uniform((32, 32), high=255.0).astype(wb.float16)
    exposure = wb.Variable(wb.ones((32, 32), dtype=wb.float16), name="exposure")
    with wb.GradientTape() as tape:
        total = (image * exposure).sum()  # <- here
        loss = (total / image.size - 128) ** 2
    tape.gradient(loss, exposure)
    return tape


@broken("nonfinite", op="astype")
def loss_scale_too_large_for_half_precision_gradients():
    wb.random.seed(0)
    model = nn.Linear(4, 1, dtype=wb.float16)
    x = wb.random.normal((8, 4)).astype(wb.float16)
    with wb.GradientTape() as tape:
        half = model(x)
        prediction = half.astype(wb.float32)  # <- here
        scaled_loss = nn.mse_loss(prediction, wb.full((8, 1), 5.0)) * 2.0**20
    tape.gradient(scaled_loss, model.parameters())
    return tape


@broken("nonfinite", op="divide")
def epsilon_that_is_zero_in_half_precision():
    def normalise(v):
        length = wb.linalg.vector_norm(v, axis=1, keepdims=True) + 1e-12
        return v / length  # <- here

    rows = wb.asarray([[1.0, 2.0], [0.0, 0.0], [3.0, 1.0]], dtype=wb.float16)
    w = wb.Variable(wb.eye(2, dtype=wb.float16), name="w")
    with wb.GradientTape() as tape:
        loss = normalise(rows @ w)[:, 0].sum()
    tape.gradient(loss, w)
    return tape


# Bad data


@broken("nonfinite", op="linear")
def missing_value_in_the_features():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(48, 5)).astype(np.float32)
    table[37, 3] = np.nan
    labels = rng.integers(0, 3, 48)
    wb.random.seed(0)
    hidden, head = nn.Linear(5, 16), nn.Linear(16, 3)
    opt = wb.optim.Adam(hidden.parameters() + head.parameters())
    for rows in np.split(np.arange(48), 3):
        with wb.GradientTape() as tape:
            h = hidden(wb.asarray(table[rows]))  # <- here
            loss = nn.cross_entropy(head(nn.relu(h)), labels[rows])
        opt.step(tape.gradient(loss, opt.params))
    return tape


@broken("nonfinite", op="subtract", index=(3,))
def missing_value_in_the_targets():
    hours = wb.asarray([1.0, 2.0, 3.0, 4.0, 5.0])
    marks = wb.asarray([52.0, 58.0, 65.0, math.nan, 80.0])
    a, b = wb.Variable(5.0, name="a"), wb.Variable(45.0, name="b")
    with wb.GradientTape() as tape:
        predicted = a * hours + b
        error = predicted - marks  # <- here
        loss = (error**2).mean()
    tape.gradient(loss, (a, b))
    return tape


@broken("nonfinite", op="subtract", index=(1,))
def missing_targets_masked_after_the_square():
    observed = wb.asarray([0.5, math.nan, 1.5, 2.0])
    known = ~wb.isnan(observed)
    level = wb.Variable(wb.ones(4), name="level")
    with wb.GradientTape() as tape:
        error = level - observed  # <- here
        loss = wb.where(known, error**2, 0.0).sum()
    tape.gradient(loss, level)
    return tape


@broken("nonfinite", op="conv2d")
def infinite_pixel_in_a_depth_image():
    wb.random.seed(0)
    depth = wb.random.uniform((2, 1, 8, 8))
    depth[1, 0, 4, 4] = math.inf
    conv, head = nn.Conv2d(1, 4, 3), nn.Linear(4, 2)
    with wb.GradientTape() as tape:
        maps = conv(depth)  # <- here
        features = nn.gelu(maps).mean(axis=(2, 3))
        loss = nn.cross_entropy(head(features), wb.asarray([0, 1]))
    tape.gradient(loss, conv.parameters() + head.parameters())
    return tape


# Beside other things


@broken("nonfinite", op="log", index=(0,))
def harmless_logging_beside_a_log_of_zero():
    history = []
    mixture = wb.Variable([0.0, 0.4, 0.6], name="mixture")
    with wb.GradientTape() as tape:
        penalty = (mixture.sum() - 1) ** 2
        history.append(penalty.item())
        loss = penalty - wb.log(mixture).mean()  # <- here
        history.append(float(loss))
    tape.gradient(loss, mixture)
    return tape


@broken("nonfinite", op="exp", index=(1,))
def overflow_that_leads_to_a_log_of_zero():
    scores = wb.Variable([2.0, 100.0, -1.0], name="scores")
    with wb.GradientTape() as tape:
        odds = wb.exp(scores)  # <- here
        p_false = 1 / (1 + odds)
        loss = -wb.log(p_false).sum()
    tape.gradient(loss, scores)
    return tape


@broken("nonfinite", op="log", index=(1,))
def nan_that_enters_a_recurrence_and_stays():
    wb.random.seed(0)
    prices = wb.random.uniform((20, 3), low=1.0, high=2.0)
    prices[6, 1] = -1.0
    offset = wb.Variable(0.1, name="offset")
    read, carry = nn.Linear(3, 8), nn.Linear(8, 8)
    with wb.GradientTape() as tape:
        state = wb.zeros(8)
        for day in prices:
            features = wb.log(day + offset)  # <- here
            state = wb.tanh(read(features) + carry(state))
        loss = state.square().sum()
    tape.gradient(loss, [offset, *read.parameters(), *carry.parameters()])
    return tape


@broken("nonfinite", op="sqrt")
def gradient_penalty_where_the_critic_is_flat():
    wb.random.seed(0)
    x = wb.random.normal((6, 3))
    w = wb.Variable(wb.zeros(3), name="w")
    with wb.GradientTape() as tape:
        with wb.GradientTape() as inner:
            inner.watch(x)
            score = wb.tanh(x @ w)
        slope = inner.gradient(score, x)
        size = wb.sqrt((slope**2).sum(axis=1))  # <- here
        loss = score.mean() + ((size - 1) ** 2).mean()
    tape.gradient(loss, w)
    return tape


# One cause in several places


@broken("nonfinite", op="exp", index=(1,))
def softmax_that_takes_the_exp_twice():
    z = wb.Variable([1.0, 200.0], name="z")
    with wb.GradientTape() as tape:
        p = wb.exp(z) / wb.exp(z).sum()  # <- here
        loss = -wb.log(p[0])
    tape.gradient(loss, z)
    return tape


@broken("nonfinite", op="multiply")
def growth_that_ends_in_an_overflow():
    rate = wb.Variable(1.5, name="rate")
    with wb.GradientTape() as tape:
        y = 1.0
        for _ in range(300):
            y = y * rate  # <- here
    tape.gradient(y, rate)
    return tape


@broken("nonfinite", op="sqrt", index=(0,))
def intermediate_source_whose_infinity_goes_no_further():
    x = wb.Variable([1.0, 2.0], name="x")
    with wb.GradientTape() as tape:
        excess = nn.relu(x - 1)
        loss = wb.sqrt(excess).sum()  # <- here
    tape.gradient(loss, [excess, x])
    return tape
