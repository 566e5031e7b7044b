
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/api/kernel_call.hpp"
#include "host/text/words.hpp"
#include "kernels/shared/long_arrays.hpp"

namespace latentsweep {
namespace {

using api::Allowed;
using api::Lengths;

// One length that several arrays must agree on. The first to have it sets it.
struct Dimension {
  std::string meaning;  // in the plural
  Index most = 0;
  Index length = 0;
  std::function<std::string()> source = {};  // the clause that says where the length comes from
};

std::string wanted_shapes(const std::vector<Dimension*>& axes) {
  if (axes.empty()) return "Give one number, or one for each problem of a batch.";
  std::string meanings;
  for (const Dimension* axis : axes) meanings += (meanings.empty() ? "" : " × ") + axis->meaning;
  return fmt::format("Give it as {0}, or as problems × {0} for a batch.", meanings);
}

// The words are made only for an error, since they would cost more than a small problem's kernel.
void agree(Dimension& axis, Index length, const auto& subject, const auto& remedy) {
  if (axis.length == 0 && length > axis.most) {
    throw InputError(fmt::format("{}, and the limit is {} {}.", subject(), axis.most, axis.meaning),
                     fmt::format("Give fewer {}.", axis.meaning));
  }
  if (axis.length == 0) axis = {axis.meaning, axis.most, length, subject};
  if (length == axis.length) return;
  throw InputError(fmt::format("{}, but the number of {} must be {}, since {}.", subject(),
                               axis.meaning, axis.length, axis.source()),
                   remedy());
}

// In floating point, since an integer could wrap round.
double cells_in(const Lengths& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
}

Lengths lengths_of(const std::vector<Dimension*>& axes) {
  Lengths lengths(axes.size());
  std::ranges::transform(axes, lengths.begin(), &Dimension::length);
  return lengths;
}

// The arrays of one call, whose kernel gives each problem an objective, its gradient, and other
// values. It learns from the inputs how many problems there are. All arrays must outlive it.
template <class Number>
class KernelBatch {
 public:
  using Axes = std::vector<Dimension*>;
  using Part = std::function<std::span<const Number>(Index problem)>;

  explicit KernelBatch(Array<double>& objective) : objective_(objective) {}

  // Throws InputError unless `array` has these axes, perhaps after the batch's.
  Part input(const std::string& name, const Array<Number>& array, const Axes& axes,
             Allowed range = Allowed::finite) {
    const std::span<const Number> values = array.values;
    const Lengths& shape = array.shape;
    // As NumPy writes it.
    const auto subject = [name, &shape] {
      return fmt::format("{} has the shape ({}{})", name, fmt::join(shape, ", "),
                         shape.size() == 1 ? "," : "");
    };
    const auto remedy = [&] { return wanted_shapes(axes); };
    if (values.empty()) {
      throw InputError(shape.empty() ? name + " is empty." : subject() + ", and is empty.",
                       remedy());
    }
    if (cells_in(shape) != values.size()) {
      throw InputError(
          fmt::format("{}, but {}.", subject(), host::counted(std::ssize(values), "value")),
          "Give as many values as the product of its lengths.");
    }
    const bool batched = shape.size() == axes.size() + 1;
    if (!batched && shape.size() != axes.size()) throw InputError(subject() + ".", remedy());

    auto length = shape.begin();
    if (batched) {
      agree(batch_, *length++, subject, [] {
        return "Give every batched input the same first axis, and a shared input none.";
      });
    }
    for (Dimension* axis : axes) agree(*axis, *length++, subject, remedy);
    api::check_values(name, values, shape, range);
    const std::size_t size = values.size() / (batched ? shape[0] : 1);
    return [=](Index problem) { return values.subspan(batched ? problem * size : 0, size); };
  }

  // Inputs that have a gradient, in the kernel's order.
  void parameter(const std::string& name, const Array<Number>& array, Array<Number>& gradient,
                 const Axes& axes, Allowed range = Allowed::finite) {
    parameters_.push_back(input(name, array, axes, range));
    gradients_.emplace_back(&gradient)->shape = lengths_of(axes);
  }

  void output(Array<Number>& array, const Axes& axes) {
    outputs_.emplace_back(&array)->shape = lengths_of(axes);
  }

  Index problems() const { return std::max<Index>(batch_.length, 1); }

  std::vector<Number> parameters_of(Index problem) const {
    std::size_t size = 0;
    for (const Part& part : parameters_) size += part(problem).size();
    std::vector<Number> flat;
    flat.reserve(size);
    for (const Part& part : parameters_) {
      kernels::stop_if_cancelled();
      flat.insert(flat.end(), part(problem).begin(), part(problem).end());
    }
    return flat;
  }

  // Makes room for the results, where each problem takes `work_bytes` on the back end. Throws
  // InputError where the results, or one problem, cannot fit.
  void allocate(const kernels::Backend& backend, Index work_bytes) {
    std::vector<Array<Number>*> results = outputs_;
    results.insert(results.end(), gradients_.begin(), gradients_.end());
    Index bytes = sizeof(double);
    for (const auto* array : results) bytes += sizeof(Number) * cells_in(array->shape);
    at_once_ = api::problems_at_once(backend, problems(), work_bytes, bytes);
    const auto fill_with_zeros = [&](auto* array) {
      if (batch_.length > 0) array->shape.insert(array->shape.begin(), problems());
      const auto size = static_cast<Index>(cells_in(array->shape));
      array->values.reserve(size);
      kernels::write_in_pieces(size, [&](Index, Index end) { array->values.resize(end); });
    };
    std::ranges::for_each(results, fill_with_zeros);
    fill_with_zeros(&objective_);
  }

  // Calls `body` with as many of the `chosen` problems at a time as fit.
  void in_groups(const std::function<bool(Index)>& chosen,
                 const std::function<void(std::span<const Index>)>& body) {
    std::vector<Index> all(problems());
    std::iota(all.begin(), all.end(), 0);
    std::erase_if(all, std::not_fn(chosen));
    for (std::span<const Index> left = all; !left.empty();) {
      kernels::stop_if_cancelled();
      const Index count = std::min(at_once_, std::ssize(left));
      try {
        body(left.first(count));
        left = left.subspan(count);
      } catch (const kernels::DeviceMemoryError&) {
        if (count == 1) throw;
        at_once_ = count / 2;
      }
    }
  }

  // `values` has a part for each output, in their order.
  void keep(Index problem, double objective, std::vector<Number>& gradient,
            const std::vector<std::span<const Number>>& values) {
    const bool finite = std::isfinite(objective) && api::all_finite<Number>(gradient);
    if (!finite) std::ranges::fill(gradient, NAN);
    objective_.values[problem] = finite ? objective : NAN;
    // Returns the end of what it took.
    const auto take = [&](const Number* first, Array<Number>& array) {
      const Index size = std::ssize(array.values) / problems();
      std::copy_n(first, size, array.values.begin() + problem * size);
      return first + size;
    };
    for (std::size_t i = 0; i < outputs_.size(); ++i) take(values[i].data(), *outputs_[i]);
    const Number* slopes = gradient.data();
    for (Array<Number>* array : gradients_) slopes = take(slopes, *array);
  }

  // Names the problems whose objective or gradient was not finite, and so came out as NaN.
  void warn(const Monitor& monitor, const char* objective, const char* explanation) const {
    std::vector<std::string> failed;
    for (Index k = 0; k < problems(); ++k) {
      if (std::isnan(objective_.values[k])) failed.push_back(std::to_string(k));
    }
    if (failed.empty() || !monitor.warn) return;
    const std::string which =
        fmt::format(" for problem{} {}", failed.size() > 1 ? "s" : "", host::listed(failed));
    monitor.warn(fmt::format("{} and its gradients are NaN{}: {}", objective,
                             batch_.length > 0 ? which : "", explanation));
  }

 private:
  Dimension batch_{"problems", 1'000'000};
  Array<double>& objective_;
  std::vector<Part> parameters_;
  std::vector<Array<Number>*> gradients_;
  std::vector<Array<Number>*> outputs_;
  Index at_once_ = 1;
};

// The limits here and below are those of a sweep.
GplvmElbo evaluate_elbo(const GplvmInputs& in, const std::string& device, const Monitor& monitor) {
  using enum Allowed;
  Dimension n{"rows", 100'000'000};
  Dimension d{"columns", 1'000'000};
  Dimension q{"latents", 256};
  Dimension m{"inducing points", 4096};
  GplvmElbo out;
  KernelBatch<double> batch(out.elbo);
  const auto y = batch.input("y", in.y, {&n, &d});
  batch.parameter("mu", in.mu, out.grad_mu, {&n, &q});
  batch.parameter("z", in.z, out.grad_z, {&m, &q});
  batch.parameter("s", in.s, out.grad_s, {&n, &q}, positive);
  batch.parameter("lengthscales", in.lengthscales, out.grad_lengthscales, {&q}, positive);
  batch.parameter("kernel_variance", in.kernel_variance, out.grad_kernel_variance, {}, positive);
  batch.parameter("noise_variance", in.noise_variance, out.grad_noise_variance, {}, positive);
  const auto jitter = batch.input("jitter", in.jitter, {}, not_negative);
  batch.output(out.kl, {});
  if (in.psi) {
    batch.output(out.psi0, {});
    batch.output(out.psi1, {&n, &m});
    batch.output(out.psi2, {&m, &m});
  }

  const kernels::GplvmShape shape{n.length, d.length, q.length, m.length};
  const auto backend = api::open_device(device, kernels::Arithmetic::float64);
  batch.allocate(*backend, backend->gplvm_bytes(shape, 1));
  const auto evaluate = [&](std::span<const Index> group) {
    std::vector<std::vector<double>> flat;
    std::vector<kernels::GplvmProblem> problems;
    for (const Index k : group) {
      problems.push_back({y(k), flat.emplace_back(batch.parameters_of(k)), jitter(k)[0]});
    }
    const auto fits = backend->gplvm(shape, kernels::ObservedCells::all(shape), problems);
    std::vector<kernels::PsiStatistics> psi(group.size());
    std::vector<kernels::ElboValue> values = in.psi ? fits->elbo_with_psi(psi) : fits->elbo();
    for (std::size_t i = 0; i < group.size(); ++i) {
      batch.keep(group[i], values[i].elbo, values[i].gradient,
                 {{&values[i].kl, 1}, psi[i].psi0, psi[i].psi1, psi[i].psi2});
    }
  };
  batch.in_groups([](Index) { return true; }, evaluate);
  batch.warn(monitor, "The ELBO",
             "Kmm is singular, or a value overflowed. Raise jitter, part the inducing points, or "
             "scale the inputs.");
  return out;
}

// The position of each row's 1, or nothing unless every row is one-hot.
std::vector<std::int32_t> one_hot_positions(std::span<const float> u, Index columns) {
  std::vector<std::int32_t> categories;
  categories.reserve(u.size() / columns);
  for (; !u.empty(); u = u.subspan(columns)) {
    kernels::stop_if_cancelled_every(256, std::ssize(categories));
    std::int32_t position = 0;
    Index others = 0;
    for (std::int32_t j = 0; j < columns; ++j) {
      position = u[j] == 1 ? j : position;
      others += u[j] != 0 ? 1 : 0;
    }
    if (u[position] != 1 || others != 1) return {};
    categories.push_back(position);
  }
  return categories;
}

// Adds the layers of h and of each φ to the batch's parameters.
kernels::ContrastiveShape read_networks(const ContrastiveInputs& in, Dimension& features, Index aux,
                                        Dimension& latents, KernelBatch<float>& batch,
                                        ContrastiveLoss& out) {
  constexpr Index kMostDepth = 64;
  const Index depth = std::ssize(in.h) - 1;
  if (depth < 1 || depth > kMostDepth) {
    throw InputError(
        fmt::format("h has {}.", host::counted(depth + 1, "layer")),
        fmt::format("Give from 1 to {} hidden layers, and then the output layer.", kMostDepth));
  }
  Dimension width{"hidden units", 16384};
  const auto read = [&](const std::string& name, const std::vector<Layer>& layers,
                        std::vector<Layer>& slopes, Dimension& inputs, Dimension& outputs) {
    if (layers.size() != in.h.size()) {
      throw InputError(fmt::format("{} has {}, but h has {}.", name,
                                   host::counted(std::ssize(layers), "layer"), depth + 1),
                       "Give all the networks the same depth.");
    }
    slopes.resize(layers.size());
    for (Index i = 0; i <= depth; ++i) {
      Dimension* const from = i == 0 ? &inputs : &width;
      Dimension* const to = i == depth ? &outputs : &width;
      batch.parameter(fmt::format("{}[{}].w", name, i), layers[i].w, slopes[i].w, {to, from});
      batch.parameter(fmt::format("{}[{}].b", name, i), layers[i].b, slopes[i].b, {to});
    }
  };
  read("h", in.h, out.grad_h, features, latents);
  if (std::ssize(in.phi) != latents.length) {
    throw InputError(
        fmt::format("phi has {}, but h has {}.", host::counted(std::ssize(in.phi), "network"),
                    host::counted(latents.length, "output")),
        "Give one list of layers for each output of h.");
  }
  Dimension scorer_inputs{"inputs", 0, 1 + aux,
                          [] { return "a network of phi takes one latent and then u"; }};
  Dimension score{"outputs", 0, 1, [] { return "a network of phi gives one score"; }};
  out.grad_phi.resize(in.phi.size());
  for (std::size_t i = 0; i < in.phi.size(); ++i) {
    read(fmt::format("phi[{}]", i), in.phi[i], out.grad_phi[i], scorer_inputs, score);
  }
  return {features.length, latents.length, aux, false, width.length, depth};
}

ContrastiveLoss evaluate_loss(const ContrastiveInputs& in, const std::string& device,
                              const Monitor& monitor) {
  constexpr Index kMostRowsAtOnce = 1024;
  Dimension rows{"rows", 1'000'000'000};
  Dimension features{"features", 1'000'000};
  Dimension aux{"auxiliary columns", 1'000'000};
  Dimension latents{"latents", 1024};
  ContrastiveLoss out;
  KernelBatch<float> batch(out.loss);
  const auto x = batch.input("x", in.x, {&rows, &features});
  const auto u = batch.input("u", in.u, {&rows, &aux});
  const auto u_negative = batch.input("u_negative", in.u_negative, {&rows, &aux});
  kernels::ContrastiveShape shape = read_networks(in, features, aux.length, latents, batch, out);
  batch.output(out.y, {&rows, &latents});
  batch.output(out.r_positive, {&rows});
  batch.output(out.r_negative, {&rows});

  const kernels::TrainingPlan plan{std::min(rows.length, kMostRowsAtOnce)};
  const auto backend = api::open_device(device, kernels::Arithmetic::float32);
  const Index dense_bytes = backend->contrastive_bytes(shape, plan, 2 * rows.length);
  shape.categorical = true;
  batch.allocate(*backend,
                 std::max(dense_bytes, backend->contrastive_bytes(shape, plan, 2 * rows.length)));
  const auto evaluate = [&](std::span<const Index> group) {
    std::vector<std::vector<float>> flat;
    std::vector<std::vector<std::int32_t>> categories;
    const auto aux_rows = [&](std::span<const float> values) -> kernels::AuxRows {
      if (!shape.categorical) return {values, {}};
      return {{}, categories.emplace_back(one_hot_positions(values, shape.aux))};
    };
    std::vector<kernels::PairSet> pairs;
    std::vector<kernels::ContrastiveProblem> problems;
    for (const Index k : group) {
      pairs.push_back({x(k), aux_rows(u(k)), aux_rows(u_negative(k))});
      problems.push_back(
          {x(k), pairs.back().positive, {}, flat.emplace_back(batch.parameters_of(k)), {}});
    }
    auto values =
        backend->contrastive(shape, plan, problems)->evaluate(pairs, kernels::Gradient::compute);
    for (std::size_t i = 0; i < group.size(); ++i) {
      auto& [loss, y, r_positive, r_negative, gradient] = values[i];
      for (const std::vector<float>* scores : {&y, &r_positive, &r_negative}) {
        if (!api::all_finite<float>(*scores)) loss = NAN;
      }
      batch.keep(group[i], loss, gradient, {y, r_positive, r_negative});
    }
  };
  // Categories have faster kernels. Each problem chooses alone, so its batch changes no bit.
  std::vector<bool> one_hot(batch.problems());
  for (Index k = 0; k < batch.problems(); ++k) {
    one_hot[k] = shape.aux > 1 && !one_hot_positions(u(k), shape.aux).empty() &&
                 !one_hot_positions(u_negative(k), shape.aux).empty();
  }
  for (const bool categorical : {false, true}) {
    shape.categorical = categorical;
    batch.in_groups([&](Index k) { return one_hot[k] == categorical; }, evaluate);
  }
  batch.warn(monitor, "The loss",
             "a value overflowed float32. Scale down the inputs or the weights.");
  return out;
}

}  // namespace

GplvmElbo gplvm_elbo(const GplvmInputs& inputs, const std::string& device, const Monitor& monitor) {
  GplvmElbo result;
  api::run_call(monitor, [&] { result = evaluate_elbo(inputs, device, monitor); });
  return result;
}

ContrastiveLoss contrastive_loss(const ContrastiveInputs& inputs, const std::string& device,
                                 const Monitor& monitor) {
  ContrastiveLoss result;
  api::run_call(monitor, [&] { result = evaluate_loss(inputs, device, monitor); });
  return result;
}

}  // namespace latentsweep
