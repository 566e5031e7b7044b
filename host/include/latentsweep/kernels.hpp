// The tuned kernels that sweeps run, on your own arrays.
//
// Any input may have one more axis in front, for a batch of problems; those without it are shared.
// Every result then has that axis too, and a shared input gets a gradient from each problem.
#pragma once

#include <string>
#include <vector>

#include <latentsweep/array.hpp>
#include <latentsweep/study.hpp>

namespace latentsweep {

// A Bayesian GPLVM with an ARD RBF kernel.
struct GplvmInputs {
  Array<double> y;             // N × D
  Array<double> mu;            // N × Q, the latent means
  Array<double> s;             // N × Q, their variances
  Array<double> z;             // M × Q, the inducing points
  Array<double> lengthscales;  // Q
  Array<double> kernel_variance;
  Array<double> noise_variance;
  Array<double> jitter;  // added to the diagonal of Kmm as it stands
  bool psi = true;       // without it the results psi0, psi1 and psi2 stay empty, which is quicker
};

struct GplvmElbo {
  Array<double> psi0;  // summed over the rows, as is psi2
  Array<double> psi1;  // N × M
  Array<double> psi2;  // M × M
  Array<double> kl;
  // NaN, with its gradients, for a problem that is singular or overflows.
  Array<double> elbo;
  // Of the ELBO, with respect to the untransformed inputs.
  Array<double> grad_mu;
  Array<double> grad_s;
  Array<double> grad_z;
  Array<double> grad_lengthscales;
  Array<double> grad_kernel_variance;
  Array<double> grad_noise_variance;
};

struct Layer {
  Array<float> w;  // outputs × inputs
  Array<float> b;  // outputs
};

// r(x, u) = Σᵢ φᵢ(hᵢ(x), u), with ReLU between layers. All the networks have the same number of
// hidden layers, at least one, and all those have the same width.
struct ContrastiveInputs {
  Array<float> x;                       // rows × features
  Array<float> u;                       // rows × aux, for the true pairs; categories are one-hot
  Array<float> u_negative;              // rows × aux, for the shuffled pairs
  std::vector<Layer> h;                 // from features to latents
  std::vector<std::vector<Layer>> phi;  // for each latent: from it, then u, to one score
};

struct ContrastiveLoss {
  Array<float> y;  // h(x), rows × latents
  Array<float> r_positive;
  Array<float> r_negative;
  // The mean logistic loss of all pairs. NaN, with its gradients, for a problem that overflows.
  Array<double> loss;
  std::vector<Layer> grad_h;
  std::vector<std::vector<Layer>> grad_phi;
};

// `device` is "cpu", "cuda", "cuda:N" or "auto". Of the monitor they use `cancelled`, after which
// they throw Cancelled, and `warn`, to name the problems that came out as NaN.
LATENTSWEEP_API GplvmElbo gplvm_elbo(const GplvmInputs& inputs, const std::string& device = "cpu",
                                     const Monitor& monitor = {});
LATENTSWEEP_API ContrastiveLoss contrastive_loss(const ContrastiveInputs& inputs,
                                                 const std::string& device = "cpu",
                                                 const Monitor& monitor = {});

}  // namespace latentsweep
