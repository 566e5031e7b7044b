"""Trains a network to give each row's q(x), through the GPLVM's bound. It needs PyTorch.

Unlike a GPLVM with free latents, it then places a new row in one pass.
"""

import torch

import latentsweep as ls

LATENTS, INDUCING, STEPS = 2, 12, 400


def draw(rows: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy points of a curve in six dimensions, and where each lies along it."""
    along = 4 * torch.rand(rows, 1) - 2
    return torch.sin(along * torch.linspace(0.4, 1.6, 6)) + 0.05 * torch.randn(rows, 6), along


def main() -> None:
    torch.manual_seed(0)
    y, _ = draw(300)
    encoder = torch.nn.Sequential(
        torch.nn.Linear(6, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2 * LATENTS)
    )
    z = torch.randn(INDUCING, LATENTS, requires_grad=True)
    logs = torch.zeros(LATENTS + 2, requires_grad=True)  # the lengthscales, then two variances
    optimiser = torch.optim.Adam([*encoder.parameters(), z, logs], lr=0.03)
    for step in range(STEPS + 1):
        mu, log_s = encoder(y).chunk(2, dim=1)
        scales = logs.exp()
        elbo = ls.torch.gplvm_elbo(
            y, mu, 0.1 * log_s.exp(), z, scales[:LATENTS], scales[-2], scales[-1], jitter=1e-6
        )
        optimiser.zero_grad()
        (-elbo / len(y)).backward()
        optimiser.step()
        if step % 100 == 0:
            print(f"step {step}: ELBO {elbo.item():.0f}")

    new, along = draw(200)
    placed = encoder(new)[:, int(logs[:LATENTS].argmin())]
    correlation = torch.corrcoef(torch.stack([placed, along[:, 0]]))[0, 1].abs()
    print(f"New rows' correlation with their place on the curve: {correlation.item():.3f}")


if __name__ == "__main__":
    main()
