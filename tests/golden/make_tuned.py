"""Writes tuned_*.json from PyTorch's autograd and AdamW, in float64: python make_tuned.py"""

import json
import math
from itertools import pairwise
from pathlib import Path

import torch

KEY, BATCH, STEPS, COSINE, WARM_UP = (11, 22), 24, 6, 8, 3
RATE, DECAY, NOISE = 0.02, 1.0, 0.75


def philox(*counter):
    (a, b, c, d), (low, high), mask = counter, KEY, 2**32 - 1
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = second >> 32 ^ b ^ low, second & mask, first >> 32 ^ d ^ high, first & mask
        low, high = (low + 0x9E3779B9) & mask, (high + 0xBB67AE85) & mask
    return a, b, c, d


def words(step, slot, part):
    return philox(slot // 2, step, part, 0)[slot % 2 * 2 :][:2]


def normal(step, slot, column):
    radius, turn = (((word >> 9) + 0.5) / 2**23 for word in words(step, slot, column // 2 + 1))
    wave = math.sin if column % 2 else math.cos
    return math.sqrt(-2 * math.log(radius)) * wave(2 * math.pi * turn)


def make_case(features, latents, width, recordings):
    """A recording is its number of rows, its first category and its categories' probabilities."""

    def draw(*shape, scale=1.0):
        return (torch.randn(shape, dtype=torch.float64) * scale * 512).round() / 512

    categories = max(first + len(chances) for _, first, chances in recordings)
    priors, ranges, partners, logs = [], [], [], []
    for count, first, chances in recordings:
        partners += [(len(ranges), count)] * count
        ranges += [(first, len(chances), len(logs))] * count
        logs += [math.log(chance) for chance in chances]
        priors += [[0] * first + chances + [0] * (categories - first - len(chances))] * count
    priors = torch.tensor(priors, dtype=torch.float64)
    x, rows = draw(len(priors), features), len(priors)
    u, u_negative = torch.multinomial(priors, 2, replacement=True).T

    sizes = pairwise([features, width, width, latents])
    layers = [(draw(b, a, scale=max(a, 1) ** -0.5), draw(b, scale=0.3)) for a, b in sizes]
    linear = draw(latents, features, scale=0.5)
    m, a = draw(2, latents, categories, scale=0.3).unbind()
    m, a, c = m.clone(), a.clone(), draw(categories, scale=0.3)
    weights = [w.requires_grad_() for w in (*sum(layers, ()), linear, m, a, c)]

    def flat(arrays):
        return torch.cat([array.detach().flatten() for array in arrays]).tolist()

    def evaluate(inputs, which, shuffled):
        hidden = inputs
        for matrix, bias in layers[:-1]:
            hidden = torch.relu(hidden @ matrix.T + bias)
        h = hidden @ layers[-1][0].T + layers[-1][1] + inputs @ linear.T
        logits = c + a.sum(0) - h.abs() @ a.exp() + h @ m + priors[which].log()
        r = logits.log_softmax(1) - priors[which].log()
        true, other = (r[range(len(r)), own] for own in (u[which], shuffled))
        loss = torch.nn.functional.softplus(torch.cat([-true, other]), threshold=50).mean()
        torch.nn.functional.cross_entropy(logits, u[which]).backward()
        return {
            "y": flat([h]),
            "r_positive": flat([true]),
            "r_negative": flat([other]),
        }, loss.item()

    case = {"features": features, "latents": latents, "categories": categories, "width": width}
    case |= {"key": KEY, "batch": BATCH, "cosine": COSINE, "warm_up": WARM_UP, "rate": RATE}
    case |= {"decay": DECAY, "deviation": NOISE, "x": x.tolist(), "weights": flat(weights)}
    case |= {"u": u.tolist(), "u_negative": u_negative.tolist(), "log_priors": logs}
    case |= {"ranges": ranges, "partners": partners, "rows": [], "noise": []}
    expected, expected["loss"] = evaluate(x, list(range(rows)), u_negative)
    expected |= {"gradient": flat(w.grad for w in weights), "losses": []}

    def cosine(step):
        return (1 + math.cos(math.pi * step / COSINE)) / 2

    def warming(step):
        return cosine(step) * min(1, (step + 1) / WARM_UP)

    groups = [
        {"params": [matrix for matrix, _ in layers], "weight_decay": DECAY},
        {"params": [bias for _, bias in layers[:-1]]},
        {"params": [layers[-1][1], linear]},
        {"params": [m], "lr": 0.3 * RATE},
        {"params": [a, c], "lr": 3 * RATE},
    ]
    adam = torch.optim.AdamW(groups, lr=RATE, weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(adam, [warming] * 2 + [cosine] * 3)
    for step in range(STEPS):
        drawn = [words(step, slot, 0) for slot in range(BATCH)]
        which = [word * rows >> 32 for word, _ in drawn]
        lenders = [
            partners[row][0] + (word * partners[row][1] >> 32)
            for row, (_, word) in zip(which, drawn, strict=True)
        ]
        noise = [[NOISE * normal(step, n, j) for j in range(features)] for n in range(BATCH)]
        adam.zero_grad()
        inputs = x[which] + torch.tensor(noise, dtype=torch.float64)
        expected["losses"].append(evaluate(inputs, which, u[lenders])[1])
        adam.step()
        schedule.step()
        case["rows"].append(which)
        case["noise"].append(noise)
    return case | {"expected": expected | {"trained": flat(weights)}}


CASES = {
    "plain": (3, 3, 9, [(40, 0, [0.2] * 5)]),
    "recordings_wide": (5, 2, 66, [(17, 0, [0.5, 0.3, 0.2]), (20, 2, [0.1, 0.4, 0.3, 0.2])]),
    "linear": (7, 5, 0, [(9, 1, [0.6, 0.4]), (21, 0, [0.25, 0.25, 0.5])]),
}

if __name__ == "__main__":
    torch.manual_seed(1)
    for name, sizes in CASES.items():
        short = json.loads(json.dumps(make_case(*sizes)), parse_float=lambda x: round(float(x), 9))
        Path(__file__).with_name(f"tuned_{name}.json").write_text(json.dumps(short) + "\n")
