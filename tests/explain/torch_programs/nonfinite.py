import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

import workbench as wb
from torch_programs import ported, ported_with

# Roots


@ported
def distance_to_a_centre_that_is_one_of_the_points():
    points = torch.randn(30, 2)
    centre = nn.Parameter(points[17].clone())
    with wb.record() as recording:
        d = points - centre
        dist = torch.sqrt((d * d).sum(dim=1))  # <- here
        loss = dist.mean()
        loss.backward()
    return recording


@ported
def pairwise_distances_include_the_diagonal():
    def pairwise(z):
        squared = ((z[:, None, :] - z[None, :, :]) ** 2).sum(dim=-1)
        return squared.sqrt()  # <- here

    encoder = nn.Linear(6, 3)
    x = torch.randn(8, 6)
    with wb.record() as recording:
        stress = ((pairwise(encoder(x)) - 1.0) ** 2).mean()
        stress.backward()
    return recording


@ported
def root_of_a_variance_that_went_negative():
    variance = torch.tensor([1.0, 0.8, 0.25, 1.5], requires_grad=True)
    for _ in range(10):
        with wb.record() as recording:
            spread = torch.sqrt(variance)  # <- here
            loss = spread.sum()
            loss.backward()
        if math.isnan(loss.item()):
            break
        with torch.no_grad():
            variance -= 0.1 * variance.grad
        variance.grad = None
    return recording


@ported
def root_mean_square_of_a_perfect_fit():
    x = torch.tensor([1.0, 2.0, 3.0, 4.0])
    slope = torch.tensor(2.0, requires_grad=True)
    with wb.record() as recording:
        mse = ((slope * x - 2 * x) ** 2).mean()
        rmse = mse**0.5  # <- here
        rmse.backward()
    return recording


@ported
def fractional_power_of_a_negative_reading():
    readings = torch.tensor([0.4, -0.02, 0.9, 0.7])
    gain = torch.tensor(1.1, requires_grad=True)
    with wb.record() as recording:
        corrected = (gain * readings) ** 2.2  # <- here
        loss = F.l1_loss(corrected, torch.tensor([0.2, 0.0, 0.8, 0.5]))
        loss.backward()
    return recording


@ported
def spring_of_no_length_in_every_time_step():
    def energy(positions):
        gaps = positions[1:] - positions[:-1]
        lengths = torch.sqrt(torch.square(gaps).sum(dim=1))  # <- here
        return ((lengths - 1) ** 2).sum()

    chain = torch.tensor([[0.0, 0], [1, 0], [2, 1], [3, 1], [3, 1], [4, 2]], requires_grad=True)
    with wb.record() as recording:
        total = 0
        for t in range(25):
            total = total + energy(chain * (1 + 0.01 * t))
        total.backward()
    return recording


@ported
def functional_gradient_of_a_length_at_the_origin():
    def total_length(vectors):
        return torch.sqrt((vectors**2).sum(dim=1)).sum()  # <- here

    vectors = torch.tensor([[0.0, 0.0], [3.0, 4.0]], requires_grad=True)
    with wb.record() as recording:
        torch.autograd.grad(total_length(vectors), vectors)
    return recording


# Logarithms


@ported
def log_of_a_count_of_zero():
    counts = torch.tensor([12.0, 5.0, 0.0, 31.0])
    rate = torch.tensor(1.5, requires_grad=True)
    with wb.record() as recording:
        predicted = torch.log(rate * counts)  # <- here
        loss = ((predicted - torch.tensor([3.0, 2.0, 0.5, 4.0])) ** 2).mean()
        loss.backward()
    return recording


@ported
def hand_written_binary_cross_entropy_with_a_sure_prediction():
    def bce(p, y):
        if_true = y * torch.log(p)
        if_false = (1 - y) * torch.log(1 - p)  # <- here
        return -(if_true + if_false).mean()

    x = torch.tensor([-1.0, 0.5, 2.0, 25.0, -0.3, 1.2])
    y = torch.tensor([0.0, 1.0, 1.0, 1.0, 0.0, 1.0])
    w, b = torch.tensor(1.0, requires_grad=True), torch.tensor(0.0, requires_grad=True)
    with wb.record() as recording:
        loss = bce(torch.sigmoid(w * x + b), y)
        loss.backward()
    return recording


@ported
def entropy_of_a_policy_with_a_forbidden_action():
    policy = nn.Linear(4, 3)
    forbidden = torch.tensor([[False, False, False], [False, False, True]])
    with wb.record() as recording:
        logits = policy(torch.randn(2, 4)).masked_fill(forbidden, -1e9)
        p = F.softmax(logits, dim=-1)
        log_p = torch.log(p)  # <- here
        entropy = -(p * log_p).sum(dim=1).mean()
        entropy.backward()
    return recording


@ported
def noise_level_trained_past_zero():
    residuals = 0.01 * torch.randn(50)
    sigma = torch.tensor(1.0, requires_grad=True)
    opt = torch.optim.SGD([sigma], lr=0.1)
    for _ in range(30):
        with wb.record() as recording:
            misfit = (residuals**2).mean() / (2 * sigma**2)
            loss = misfit + torch.log(sigma)  # <- here
            opt.zero_grad()
            loss.backward()
        if not torch.isfinite(loss):
            break
        opt.step()
    return recording


@ported
def log_clipped_after_instead_of_before():
    weights = torch.tensor([0.7, 0.0, 0.3], requires_grad=True)
    with wb.record() as recording:
        logs = torch.log(weights)  # <- here
        loss = -torch.clamp(logs, -20, 0).mean()
        loss.backward()
    return recording


@ported
def likelihood_multiplied_until_it_underflows():
    flips = torch.rand(400) < 0.5
    bias = torch.tensor(0.45, requires_grad=True)
    with wb.record() as recording:
        likelihood = torch.where(flips, bias, 1 - bias).prod()
        loss = -torch.log(likelihood)  # <- here
        loss.backward()
    return recording


# Division


@ported
def standardising_a_pruned_unit():
    class Standardise(nn.Module):
        def forward(self, x):
            centred = x - x.mean(dim=0)
            spread = x.std(dim=0)
            return centred / spread  # <- here

    x = torch.randn(16, 4)
    model = nn.Sequential(nn.Linear(4, 4, bias=False), Standardise(), nn.Linear(4, 1))
    model[0].weight.data[2] = 0
    with wb.record() as recording:
        loss = F.mse_loss(model(x), torch.randn(16, 1))
        loss.backward()
    return recording


@ported
def mean_over_the_tokens_of_an_empty_sentence():
    embed, head = nn.Embedding(10, 4), nn.Linear(4, 2)
    tokens = torch.tensor([[3, 4, 0], [0, 0, 0], [7, 2, 9]])
    with wb.record() as recording:
        real = (tokens != 0).float()[..., None]
        summed = (embed(tokens) * real).sum(dim=1)
        pooled = summed / real.sum(dim=1)  # <- here
        loss = F.cross_entropy(head(pooled), torch.tensor([0, 1, 1]))
        loss.backward()
    return recording


@ported
def percentage_error_against_a_target_of_zero():
    x = torch.randn(6, 3)
    sales = torch.tensor([3.0, 1.0, 8.0, 2.0, 0.0, 5.0])
    w = torch.randn(3, requires_grad=True)
    with wb.record() as recording:
        error = x @ w - sales
        relative = error / sales  # <- here
        loss = abs(relative).mean()
        loss.backward()
    return recording


@ported
def infinite_ratio_hidden_by_arctangent():
    rise = torch.tensor([1.0, 2.0, 0.5])
    run = torch.tensor([2.0, 0.0, 1.0], requires_grad=True)
    with wb.record() as recording:
        slope = rise / run  # <- here
        loss = ((torch.atan(slope) - 0.7) ** 2).sum()
        loss.backward()
    return recording


@ported
def sample_deviation_of_a_last_batch_of_one():
    data = torch.randn(17, 5)
    model = nn.Linear(5, 3)
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for start in range(0, len(data), 8):
        with wb.record() as recording:
            features = model(data[start : start + 8])
            spread = features.std(dim=0)  # <- here
            loss = ((spread - 1) ** 2).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def angle_between_parallel_directions():
    directions = torch.tensor([[0.6, 0.8], [1.0, 0.0], [0.0, 1.0]], requires_grad=True)
    with wb.record() as recording:
        cosines = directions @ torch.tensor([1.0, 0.0])
        angles = torch.acos(cosines)  # <- here
        loss = angles.mean()
        loss.backward()
    return recording


# Overflow


@ported
def hand_written_softmax():
    def softmax(z):
        e = torch.exp(z)  # <- here
        return e / e.sum(dim=1, keepdim=True)

    logits = torch.tensor([[1.0, 2.0, 0.5], [0.3, -1.0, 4.8]], requires_grad=True)
    temperature = 0.05
    with wb.record() as recording:
        p = softmax(logits / temperature)
        loss = ((p - torch.eye(3)[:2]) ** 2).sum()
        loss.backward()
    return recording


@ported
def hand_written_softmax_whose_row_underflows():
    points = torch.tensor([[0.1, 0.2], [30.0, 40.0], [0.9, 1.1]])
    centres = torch.tensor([[0.0, 0.0], [1.0, 1.0]], requires_grad=True)
    with wb.record() as recording:
        squared = ((points[:, None] - centres) ** 2).sum(dim=-1)
        closeness = torch.exp(-squared)
        shares = closeness / closeness.sum(dim=1, keepdim=True)  # <- here
        loss = (shares * squared).sum()
        loss.backward()
    return recording


@ported
def hand_written_sigmoid_is_finite_only_going_forward():
    def sigmoid(z):
        e = torch.exp(-z)  # <- here
        return 1 / (1 + e)

    x = torch.tensor([-120.0, -1.0, 0.5, 2.0])
    w = torch.tensor(1.0, requires_grad=True)
    with wb.record() as recording:
        loss = F.mse_loss(sigmoid(w * x), torch.tensor([0.0, 0.0, 1.0, 1.0]))
        loss.backward()
    return recording


@ported
def poisson_regression_on_the_calendar_year():
    years = torch.arange(2001, 2011).float()
    cases = torch.tensor([3.0, 4, 4, 6, 7, 9, 8, 12, 15, 14])
    params = {
        "slope": torch.tensor(0.0, requires_grad=True),
        "offset": torch.tensor(0.0, requires_grad=True),
    }
    opt = torch.optim.Adam(params.values(), lr=0.05)
    for _ in range(2):
        with wb.record() as recording:
            log_rate = params["slope"] * years + params["offset"]
            rate = torch.exp(log_rate)  # <- here
            loss = (rate - cases * log_rate).mean()
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def hand_written_softplus():
    x = torch.tensor([10.0, 30.0, 100.0, -20.0], requires_grad=True)
    with wb.record() as recording:
        y = torch.log(1 + torch.exp(x))  # <- here
        y.sum().backward()
    return recording


@ported
def learning_rate_too_large_stopped_at_the_first_infinite_loss():
    x = 10 * torch.randn(32, 4)
    y = x.sum(dim=1, keepdim=True)
    model = nn.Linear(4, 1)
    opt = torch.optim.SGD(model.parameters(), lr=1.0)
    for _ in range(50):
        with wb.record() as recording:
            prediction = model(x)
            loss = F.mse_loss(prediction, y)  # <- here
            opt.zero_grad()
            loss.backward()
        if not math.isfinite(loss.item()):
            break
        opt.step()
    return recording


@ported
def learning_rate_too_large_left_running():
    x = 10 * torch.randn(32, 4)
    y = x.sum(dim=1)
    w = torch.zeros(4, requires_grad=True)
    for _ in range(40):
        with wb.record() as recording:
            prediction = x @ w  # <- here
            loss = ((prediction - y) ** 2).mean()
            loss.backward()
            with torch.no_grad():
                w -= 1.0 * w.grad
            w.grad.zero_()
    return recording


# Masks


@ported
def attention_over_a_sequence_that_is_all_padding():
    def attend(q, k, v, padding):
        scores = q @ k.transpose(1, 2) / math.sqrt(q.shape[-1])
        scores = scores.masked_fill(padding[:, None, :], -math.inf)
        weights = F.softmax(scores, dim=-1)  # <- here
        return weights @ v

    x = torch.randn(3, 4, 8)
    padding = torch.arange(4) >= torch.tensor([4, 0, 2])[:, None]
    project = nn.Linear(8, 24)
    with wb.record() as recording:
        loss = attend(*project(x).chunk(3, dim=-1), padding).square().mean()
        loss.backward()
    return recording


@ported
def causal_mask_that_also_hides_the_diagonal():
    x = torch.randn(5, 8)
    wq, wk = (nn.Parameter(0.3 * torch.randn(8, 8)) for _ in range(2))
    with wb.record() as recording:
        mask = torch.triu(torch.full((5, 5), -math.inf))
        scores = (x @ wq) @ (x @ wk).T + mask
        mixed = F.softmax(scores, dim=-1) @ x  # <- here
        loss = F.mse_loss(mixed, x)
        loss.backward()
    return recording


@ported
def recorded_mask_made_by_multiplying_with_infinity():
    scores = torch.randn(4, 4)
    with wb.record() as recording:
        future = 1 - torch.tril(torch.ones(4, 4))
        masked = scores + future * -math.inf  # <- here
        F.softmax(masked, dim=-1)[:, 0].sum()
    return recording


@ported
def entropy_of_masked_log_probabilities():
    logits = torch.tensor([[0.2, -0.4, 1.0], [0.5, 0.1, -0.3]], requires_grad=True)
    legal = torch.tensor([[True, True, True], [True, True, False]])
    with wb.record() as recording:
        log_p = F.log_softmax(torch.where(legal, logits, -math.inf), dim=1)
        terms = torch.exp(log_p) * log_p  # <- here
        entropy = -terms.sum(dim=1).mean()
        entropy.backward()
    return recording


@ported
def label_whose_logit_is_masked_out():
    policy = nn.Linear(5, 4)
    illegal = torch.tensor([False, False, False, True])
    moves = torch.tensor([0, 3, 1])
    with wb.record() as recording:
        logits = policy(torch.randn(3, 5)).masked_fill(illegal, -math.inf)
        loss = F.cross_entropy(logits, moves)  # <- here
        loss.backward()
    return recording


@ported
def harmless_causal_mask_before_a_root_at_zero():
    x = torch.randn(6, 8)
    query, key = nn.Linear(8, 8), nn.Linear(8, 8, bias=False)
    with wb.record() as recording:
        scores = query(x) @ key(x).T / 8**0.5
        scores = scores + torch.triu(torch.full((6, 6), -math.inf), diagonal=1)
        moved = F.softmax(scores, dim=-1) @ x - x  # The first token sees only itself.
        loss = torch.sqrt((moved**2).sum(dim=1)).mean()  # <- here
        loss.backward()
    return recording


# The unselected branch of where


@ported
def where_does_not_guard_a_root():
    x = torch.tensor([-1.0, 4.0], requires_grad=True)
    with wb.record() as recording:
        y = torch.where(x > 0, torch.sqrt(x), 0)  # <- here
        y.backward(torch.ones(2))
    return recording


@ported
def where_does_not_guard_sinc():
    def sinc(x):
        ratio = torch.sin(x) / x  # <- here
        return torch.where(x == 0, 1.0, ratio)

    t = torch.linspace(-2, 2, 5)
    frequency = torch.tensor(1.3, requires_grad=True)
    with wb.record() as recording:
        loss = F.mse_loss(sinc(frequency * t), torch.tensor([0.0, 0.6, 1.0, 0.6, 0.0]))
        loss.backward()
    return recording


@ported
def where_does_not_guard_a_hand_written_elu():
    class Elu(nn.Module):
        def forward(self, x):
            below = torch.exp(x) - 1  # <- here
            return torch.where(x > 0, x, below)

    x = torch.tensor([[0.5, -1.0], [95.0, 2.0], [-0.2, 0.1]])
    scale = torch.tensor([1.0, 1.0], requires_grad=True)
    with wb.record() as recording:
        loss = Elu()(x * scale).mean()
        loss.backward()
    return recording


# The range of float16


@ported
def house_prices_cast_to_half_precision():
    houses = torch.tensor([[42000.0, 2.0], [58000.0, 3.0], [250000.0, 5.0]])
    importance = torch.ones(2, requires_grad=True)
    model = nn.Linear(2, 1, dtype=torch.float16)
    with wb.record() as recording:
        x = (importance * houses).half()  # <- here
        loss = model(x / 1000).square().mean()
        loss.backward()
    return recording


@ported_with(op="pow")
def squared_error_past_half_precision():
    w = torch.tensor([1.0, 1.0, 1.0], dtype=torch.float16, requires_grad=True)
    target = torch.tensor([20.0, 300.0, 90.0], dtype=torch.float16)
    with wb.record() as recording:
        squared = torch.square(w - target)  # <- here
        loss = torch.sqrt(squared.mean())
        loss.backward()
    return recording


@ported
def summed_pixels_past_half_precision():
    image = (255 * torch.rand(32, 32)).half()
    exposure = torch.ones(32, 32, dtype=torch.float16, requires_grad=True)
    with wb.record() as recording:
        total = (image * exposure).sum()  # <- here
        loss = (total / image.numel() - 128) ** 2
        loss.backward()
    return recording


@ported
def loss_scale_too_large_for_half_precision_gradients():
    model = nn.Linear(4, 1, dtype=torch.float16)
    x = torch.randn(8, 4).half()
    with wb.record() as recording:
        half = model(x)
        prediction = half.float()  # <- here
        scaled_loss = F.mse_loss(prediction, torch.full((8, 1), 5.0)) * 2.0**20
        scaled_loss.backward()
    return recording


@ported
def epsilon_that_is_zero_in_half_precision():
    def normalise(v):
        length = torch.linalg.vector_norm(v, dim=1, keepdim=True) + 1e-12
        return v / length  # <- here

    rows = torch.tensor([[1.0, 2.0], [0.0, 0.0], [3.0, 1.0]], dtype=torch.float16)
    w = nn.Parameter(torch.eye(2, dtype=torch.float16))
    with wb.record() as recording:
        loss = normalise(rows @ w)[:, 0].sum()
        loss.backward()
    return recording


# Bad data


@ported
def missing_value_in_the_features():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(48, 5)).astype(np.float32)
    table[37, 3] = np.nan
    labels = rng.integers(0, 3, 48)
    hidden, head = nn.Linear(5, 16), nn.Linear(16, 3)
    opt = torch.optim.Adam([*hidden.parameters(), *head.parameters()])
    for rows in np.split(np.arange(48), 3):
        with wb.record() as recording:
            h = hidden(torch.from_numpy(table[rows]))  # <- here
            loss = F.cross_entropy(head(F.relu(h)), torch.from_numpy(labels[rows]))
            opt.zero_grad()
            loss.backward()
            opt.step()
    return recording


@ported
def missing_value_in_the_targets():
    hours = torch.tensor([1.0, 2.0, 3.0, 4.0, 5.0])
    marks = torch.tensor([52.0, 58.0, 65.0, math.nan, 80.0])
    a, b = torch.tensor(5.0, requires_grad=True), torch.tensor(45.0, requires_grad=True)
    with wb.record() as recording:
        predicted = a * hours + b
        error = predicted - marks  # <- here
        loss = (error**2).mean()
        loss.backward()
    return recording


@ported
def missing_targets_masked_after_the_square():
    observed = torch.tensor([0.5, math.nan, 1.5, 2.0])
    known = ~torch.isnan(observed)
    level = torch.ones(4, requires_grad=True)
    with wb.record() as recording:
        error = level - observed  # <- here
        loss = torch.where(known, error**2, 0.0).sum()
        loss.backward()
    return recording


@ported
def infinite_pixel_in_a_depth_image():
    depth = torch.rand(2, 1, 8, 8)
    depth[1, 0, 4, 4] = math.inf
    conv, head = nn.Conv2d(1, 4, 3), nn.Linear(4, 2)
    with wb.record() as recording:
        maps = conv(depth)  # <- here
        features = F.gelu(maps).mean(dim=(2, 3))
        loss = F.cross_entropy(head(features), torch.tensor([0, 1]))
        loss.backward()
    return recording


# Beside other things


@ported
def harmless_logging_beside_a_log_of_zero():
    history = []
    mixture = torch.tensor([0.0, 0.4, 0.6], requires_grad=True)
    with wb.record() as recording:
        penalty = (mixture.sum() - 1) ** 2
        history.append(penalty.item())
        loss = penalty - torch.log(mixture).mean()  # <- here
        history.append(float(loss.detach()))
        loss.backward()
    return recording


@ported
def overflow_that_leads_to_a_log_of_zero():
    scores = torch.tensor([2.0, 100.0, -1.0], requires_grad=True)
    with wb.record() as recording:
        odds = torch.exp(scores)  # <- here
        p_false = 1 / (1 + odds)
        loss = -torch.log(p_false).sum()
        loss.backward()
    return recording


@ported
def nan_that_enters_a_recurrence_and_stays():
    prices = torch.empty(20, 3).uniform_(1.0, 2.0)
    prices[6, 1] = -1.0
    offset = torch.tensor(0.1, requires_grad=True)
    read, carry = nn.Linear(3, 8), nn.Linear(8, 8)
    with wb.record() as recording:
        state = torch.zeros(8)
        for day in prices:
            features = torch.log(day + offset)  # <- here
            state = torch.tanh(read(features) + carry(state))
        loss = state.square().sum()
        loss.backward()
    return recording


@ported
def gradient_penalty_where_the_critic_is_flat():
    x = torch.randn(6, 3, requires_grad=True)
    w = torch.zeros(3, requires_grad=True)
    with wb.record() as recording:
        score = torch.tanh(x @ w)
        (slope,) = torch.autograd.grad(score.sum(), x, create_graph=True)
        size = torch.sqrt((slope**2).sum(dim=1))  # <- here
        loss = score.mean() + ((size - 1) ** 2).mean()
        loss.backward()
    return recording


# One cause in several places


@ported
def softmax_that_takes_the_exp_twice():
    z = torch.tensor([1.0, 200.0], requires_grad=True)
    with wb.record() as recording:
        p = torch.exp(z) / torch.exp(z).sum()  # <- here
        loss = -torch.log(p[0])
        loss.backward()
    return recording


@ported
def growth_that_ends_in_an_overflow():
    rate = torch.tensor(1.5, requires_grad=True)
    with wb.record() as recording:
        y = 1.0
        for _ in range(300):
            y = y * rate  # <- here
        y.backward()
    return recording


@ported
def intermediate_source_whose_infinity_goes_no_further():
    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with wb.record() as recording:
        excess = F.relu(x - 1)
        loss = torch.sqrt(excess).sum()  # <- here
        torch.autograd.grad(loss, [excess, x])
    return recording
