#include <algorithm>
#include <cmath>
#include <numeric>

#include <latentsweep/kernels.hpp>

#include "host/api/batch_inputs.hpp"
#include "host/api/kernel_call.hpp"

namespace latentsweep {
namespace {

using api::Range;

class GplvmCall {
 public:
  explicit GplvmCall(const GplvmInputs& inputs)
      : y_(batch_.read("y", inputs.y, {&rows_, &columns_})),
        parameters_{batch_.read("mu", inputs.mu, {&rows_, &latents_}),
                    batch_.read("z", inputs.z, {&inducing_, &latents_}),
                    batch_.read("s", inputs.s, {&rows_, &latents_}, Range::positive),
                    batch_.read("lengthscales", inputs.lengthscales, {&latents_}, Range::positive),
                    batch_.read("kernel_variance", inputs.kernel_variance, {}, Range::positive),
                    batch_.read("noise_variance", inputs.noise_variance, {}, Range::positive)},
        jitter_(batch_.read("jitter", inputs.jitter, {}, Range::not_negative)),
        shape_{rows_.length, columns_.length, latents_.length, inducing_.length} {}

  GplvmElbo run(const kernels::Backend& backend, const Monitor& monitor) {
    const auto [n, d, q, m] = shape_;
    const Index numbers = (n + m) * m + shape_.parameter_count() + 3;
    const Index at_once =
        api::problems_at_once(backend, batch_.problems(), backend.gplvm_bytes(shape_, 1),
                              numbers * Index{sizeof(double)});
    const auto zeros = [&](const std::vector<Index>& axes) { return batch_.result<double>(axes); };
    result_ = {.psi0 = zeros({}),
               .psi1 = zeros({n, m}),
               .psi2 = zeros({m, m}),
               .kl = zeros({}),
               .elbo = zeros({}),
               .grad_mu = zeros({n, q}),
               .grad_s = zeros({n, q}),
               .grad_z = zeros({m, q}),
               .grad_lengthscales = zeros({q}),
               .grad_kernel_variance = zeros({}),
               .grad_noise_variance = zeros({})};
    std::vector<Index> all(batch_.problems());
    std::iota(all.begin(), all.end(), 0);
    api::for_each_group(all, at_once, [&](auto group) { evaluate(backend, group); });
    api::warn_of_failures(monitor, "The ELBO", failed_, batch_.present(),
                          "Kmm is singular, or a value overflowed. Raise jitter, part the inducing "
                          "points, or scale the inputs.");
    return std::move(result_);
  }

 private:
  void evaluate(const kernels::Backend& backend, std::span<const Index> group) {
    std::vector<std::vector<double>> flat(group.size());
    std::vector<kernels::GplvmProblem> problems;
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (const auto& part : parameters_) part.append_to(flat[i], group[i]);
      problems.push_back({y_.of(group[i]), flat[i], jitter_.of(group[i])[0]});
    }
    const auto batch = backend.gplvm(shape_, kernels::ObservedCells::all(shape_), problems);
    const std::vector<kernels::PsiStatistics> psi = batch->psi();
    std::vector<kernels::ElboValue> values = batch->elbo();
    for (std::size_t i = 0; i < group.size(); ++i) keep(group[i], psi[i], values[i]);
  }

  void keep(Index problem, const kernels::PsiStatistics& psi, kernels::ElboValue& value) {
    if (!std::isfinite(value.elbo) ||
        !std::ranges::all_of(value.gradient, [](double slope) { return std::isfinite(slope); })) {
      value.elbo = NAN;
      std::ranges::fill(value.gradient, NAN);
      failed_.push_back(problem);
    }
    const auto fill = [&](std::span<const double> flat, const std::vector<Array<double>*>& parts) {
      for (Array<double>* part : parts) api::take_part(flat, *part, problem, batch_.problems());
    };
    result_.psi0.values[problem] = psi.psi0[0];
    result_.kl.values[problem] = value.kl;
    result_.elbo.values[problem] = value.elbo;
    fill(psi.psi1, {&result_.psi1});
    fill(psi.psi2, {&result_.psi2});
    fill(value.gradient,
         {&result_.grad_mu, &result_.grad_z, &result_.grad_s, &result_.grad_lengthscales,
          &result_.grad_kernel_variance, &result_.grad_noise_variance});
  }

  // The limits are those of a sweep.
  api::Axis rows_{"rows", 100'000'000};
  api::Axis columns_{"columns", 1'000'000};
  api::Axis latents_{"latents", 256};
  api::Axis inducing_{"inducing points", 4096};
  api::BatchAxis batch_;
  api::BatchInput<double> y_;
  std::vector<api::BatchInput<double>> parameters_;  // in the kernels' order
  api::BatchInput<double> jitter_;
  kernels::GplvmShape shape_;
  GplvmElbo result_;
  std::vector<Index> failed_;
};

}  // namespace

GplvmElbo gplvm_elbo(const GplvmInputs& inputs, const std::string& device, const Monitor& monitor) {
  GplvmElbo result;
  api::run_call(monitor, [&] {
    GplvmCall call(inputs);
    result = call.run(*api::open_device(device, kernels::Arithmetic::float64), monitor);
  });
  return result;
}

}  // namespace latentsweep
