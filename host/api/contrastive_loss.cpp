#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <latentsweep/kernels.hpp>

#include "engine/core/errors.hpp"
#include "host/api/batch_inputs.hpp"
#include "host/api/kernel_call.hpp"
#include "host/text/numbers.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep {
namespace {

using api::Axis;

constexpr Index kMostDepth = 64;
constexpr Index kMostRowsAtOnce = 1024;

// The position of each row's 1, or nothing unless every row is one-hot.
std::vector<std::int32_t> categories_of(std::span<const float> u, Index columns) {
  std::vector<std::int32_t> categories;
  for (; !u.empty(); u = u.subspan(columns)) {
    kernels::stop_if_cancelled_every(256, std::ssize(categories));
    const auto row = u.first(columns);
    const auto one = std::ranges::find(row, 1.0F);
    if (one == row.end() || std::ranges::count(row, 0.0F) != columns - 1) return {};
    categories.push_back(static_cast<std::int32_t>(one - row.begin()));
  }
  return categories;
}

class ContrastiveCall {
 public:
  explicit ContrastiveCall(const ContrastiveInputs& inputs)
      : x_(batch_.read("x", inputs.x, {&rows_, &features_})),
        u_(batch_.read("u", inputs.u, {&rows_, &aux_})),
        u_negative_(batch_.read("u_negative", inputs.u_negative, {&rows_, &aux_})),
        depth_(std::ssize(inputs.h) - 1) {
    if (depth_ < 1 || depth_ > kMostDepth) {
      throw engine::InputError(
          fmt::format("h has {}.", host::counted(depth_ + 1, "layer")),
          fmt::format("Give from 1 to {} hidden layers, and then the output layer.", kMostDepth));
    }
    read_network("h", inputs.h, features_, latents_);
    if (std::ssize(inputs.phi) != latents_.length) {
      throw engine::InputError(
          fmt::format("phi has {}, but h has {}.", host::counted(std::ssize(inputs.phi), "network"),
                      host::counted(latents_.length, "output")),
          "Give one list of layers for each output of h.");
    }
    Axis scorer_inputs{"inputs", 0, 1 + aux_.length,
                       "a network of phi takes one latent and then u"};
    Axis score{"outputs", 0, 1, "a network of phi gives one score"};
    for (std::size_t i = 0; i < inputs.phi.size(); ++i) {
      read_network(fmt::format("phi[{}]", i), inputs.phi[i], scorer_inputs, score);
    }
  }

  ContrastiveLoss run(const kernels::Backend& backend, const Monitor& monitor) {
    const kernels::ContrastiveShape dense = shape(false);
    const Index rows = rows_.length;
    const Index at_once = api::problems_at_once(
        backend, batch_.problems(),
        std::max(backend.contrastive_bytes(dense, plan(), 2 * rows),
                 backend.contrastive_bytes(shape(true), plan(), 2 * rows)),
        (rows * (dense.latents + 2) + dense.parameter_count() + 2) * Index{sizeof(float)});
    result_ = {.y = batch_.result<float>({rows, dense.latents}),
               .r_positive = batch_.result<float>({rows}),
               .r_negative = batch_.result<float>({rows}),
               .loss = batch_.result<double>({}),
               .grad_h = zero_network(dense.encoder()),
               .grad_phi = {}};
    for (Index i = 0; i < dense.latents; ++i) {
      result_.grad_phi.push_back(zero_network(dense.scorer()));
    }
    // Categories have faster kernels. Each problem chooses alone, so its batch changes no bit.
    std::vector<Index> continuous;
    std::vector<Index> categorical;
    for (Index k = 0; k < batch_.problems(); ++k) {
      const bool one_hot = dense.aux > 1 && !categories_of(u_.of(k), dense.aux).empty() &&
                           !categories_of(u_negative_.of(k), dense.aux).empty();
      (one_hot ? categorical : continuous).push_back(k);
    }
    api::for_each_group(continuous, at_once, [&](auto group) { evaluate(backend, group, false); });
    api::for_each_group(categorical, at_once, [&](auto group) { evaluate(backend, group, true); });
    api::warn_of_failures(monitor, "The loss", failed_, batch_.present(),
                          "a value overflowed float32. Scale down the inputs or the weights.");
    return std::move(result_);
  }

 private:
  void read_network(const std::string& name, const std::vector<Layer>& layers, Axis& inputs,
                    Axis& outputs) {
    if (std::ssize(layers) != depth_ + 1) {
      throw engine::InputError(fmt::format("{} has {}, but h has {}.", name,
                                           host::counted(std::ssize(layers), "layer"), depth_ + 1),
                               "Give all the networks the same depth.");
    }
    for (Index i = 0; i <= depth_; ++i) {
      Axis* const from = i == 0 ? &inputs : &width_;
      Axis* const to = i == depth_ ? &outputs : &width_;
      weights_.push_back(batch_.read(fmt::format("{}[{}].w", name, i), layers[i].w, {to, from}));
      weights_.push_back(batch_.read(fmt::format("{}[{}].b", name, i), layers[i].b, {to}));
    }
  }

  kernels::ContrastiveShape shape(bool categorical) const {
    return {features_.length, latents_.length, aux_.length, categorical, width_.length, depth_};
  }

  kernels::TrainingPlan plan() const { return {std::min(rows_.length, kMostRowsAtOnce)}; }

  std::vector<Layer> zero_network(const kernels::MlpShape& network) const {
    std::vector<Layer> layers;
    for (Index i = 0; i < network.layers(); ++i) {
      kernels::stop_if_cancelled();
      layers.push_back({batch_.result<float>({network.fan_out(i), network.fan_in(i)}),
                        batch_.result<float>({network.fan_out(i)})});
    }
    return layers;
  }

  void evaluate(const kernels::Backend& backend, std::span<const Index> group, bool categorical) {
    std::vector<std::vector<float>> flat(group.size());
    std::vector<std::vector<std::int32_t>> categories;
    const auto aux_rows = [&](std::span<const float> u) -> kernels::AuxRows {
      if (!categorical) return {u, {}};
      return {{}, categories.emplace_back(categories_of(u, aux_.length))};
    };
    std::vector<kernels::PairSet> pairs;
    std::vector<kernels::ContrastiveProblem> problems;
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Index k = group[i];
      for (const auto& part : weights_) {
        kernels::stop_if_cancelled();
        part.append_to(flat[i], k);
      }
      pairs.push_back({x_.of(k), aux_rows(u_.of(k)), aux_rows(u_negative_.of(k))});
      problems.push_back({pairs[i].x, pairs[i].positive, {}, flat[i], {}});
    }
    std::vector<kernels::ContrastiveEvaluation> values =
        backend.contrastive(shape(categorical), plan(), problems)
            ->evaluate(pairs, kernels::Gradient::compute);
    for (std::size_t i = 0; i < group.size(); ++i) keep(group[i], values[i]);
  }

  void keep(Index problem, kernels::ContrastiveEvaluation& value) {
    const auto finite = [](const std::vector<float>& numbers) {
      return std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); });
    };
    if (!std::isfinite(value.loss) || !finite(value.y) || !finite(value.r_positive) ||
        !finite(value.r_negative) || !finite(value.gradient)) {
      value.loss = NAN;
      std::ranges::fill(value.gradient, NAN);
      failed_.push_back(problem);
    }
    const Index problems = batch_.problems();
    const auto fill = [&](std::span<const float> flat, Array<float>& part) {
      api::take_part(flat, part, problem, problems);
    };
    result_.loss.values[problem] = value.loss;
    fill(value.y, result_.y);
    fill(value.r_positive, result_.r_positive);
    fill(value.r_negative, result_.r_negative);
    std::span<const float> gradient = value.gradient;
    const auto fill_network = [&](std::vector<Layer>& layers) {
      for (Layer& layer : layers) {
        api::take_part(gradient, layer.w, problem, problems);
        api::take_part(gradient, layer.b, problem, problems);
      }
    };
    fill_network(result_.grad_h);
    for (std::vector<Layer>& scorer : result_.grad_phi) fill_network(scorer);
  }

  // The limits are those of a sweep.
  Axis rows_{"rows", 1'000'000'000};
  Axis features_{"features", 1'000'000};
  Axis aux_{"auxiliary columns", 1'000'000};
  Axis width_{"hidden units", 16384};
  Axis latents_{"latents", 1024};
  api::BatchAxis batch_;
  api::BatchInput<float> x_;
  api::BatchInput<float> u_;
  api::BatchInput<float> u_negative_;
  Index depth_;
  std::vector<api::BatchInput<float>> weights_;  // in the kernels' order
  ContrastiveLoss result_;
  std::vector<Index> failed_;
};

}  // namespace

ContrastiveLoss contrastive_loss(const ContrastiveInputs& inputs, const std::string& device,
                                 const Monitor& monitor) {
  ContrastiveLoss result;
  api::run_call(monitor, [&] {
    ContrastiveCall call(inputs);
    result = call.run(*api::open_device(device, kernels::Arithmetic::float32), monitor);
  });
  return result;
}

}  // namespace latentsweep
