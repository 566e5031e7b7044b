// The kernels and the metrics. Python has made every array dense, and of the right type.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <latentsweep/kernels.hpp>
#include <latentsweep/metrics.hpp>
#include <utility>

#include "host/python/call.hpp"

namespace latentsweep::python {
namespace {

template <class Number>
using Dense = nb::ndarray<const Number, nb::c_contig, nb::device::cpu>;

// Arrays are found with the GIL, and copied without it.
template <class Number>
class Copies {
 public:
  // `axes` are those of one problem. Returns its number of cells.
  double plan(nb::handle from, Array<Number>& to, std::size_t axes) {
    const auto& array = planned_.emplace_back(nb::cast<Dense<Number>>(from), &to).first;
    to.shape.assign(array.shape_ptr(), array.shape_ptr() + array.ndim());
    const double problems = array.ndim() > axes ? std::max<double>(array.shape(0), 1) : 1;
    problems_ = std::max(problems_, problems);
    return array.size() / problems;
  }

  // Calls one of the library's kernels, once its inputs are copied. `operations` is roughly the
  // most that one problem takes.
  auto call(auto kernel, const auto& inputs, double operations, const nb::str& device,
            nb::handle listener) const {
    constexpr double kBrief = 2e9;      // a few hundredths of a second
    constexpr double kSettingUp = 1e6;  // of a problem
    const auto work = [&, name = nb::cast<std::string>(device)](const Monitor& monitor) {
      constexpr std::size_t kPiece = 1 << 20;
      for (const auto& [from, to] : planned_) {
        to->values.reserve(from.size());
        for (std::size_t first = 0; first < from.size(); first += kPiece) {
          if (monitor.cancelled && monitor.cancelled()) throw Cancelled();
          to->values.insert(to->values.end(), from.data() + first,
                            from.data() + std::min(from.size(), first + kPiece));
        }
      }
      return kernel(inputs, name, monitor);
    };
    return Call(listener, problems_ * (operations + kSettingUp) < kBrief).run(work);
  }

 private:
  std::vector<std::pair<Dense<Number>, Array<Number>*>> planned_;
  double problems_ = 1;
};

double axis_from_end(const std::vector<std::size_t>& shape, std::size_t place) {
  return place <= shape.size() ? shape[shape.size() - place] : 1;
}

// Returns its number of weights.
double plan_network(Copies<float>& copies, const nb::list& from, std::vector<Layer>& to) {
  to.resize(from.size());
  double weights = 0;
  for (std::size_t i = 0; i < to.size(); ++i)
    weights += copies.plan(from[i]["w"], to[i].w, 2) + copies.plan(from[i]["b"], to[i].b, 1);
  return weights;
}

// Takes the values. A single number becomes a float.
template <class Number>
nb::object from_array(Array<Number>& array) {
  if (array.shape.empty()) return nb::float_(array.values[0]);
  return from_numbers(std::move(array.values), array.shape);
}

nb::list from_network(std::vector<Layer>& layers) {
  nb::list network;
  for (Layer& layer : layers) {
    nb::dict parts;
    parts["w"] = from_array(layer.w);
    parts["b"] = from_array(layer.b);
    network.append(parts);
  }
  return network;
}

nb::dict call_gplvm_elbo(const nb::dict& given, bool psi, const nb::str& device,
                         nb::handle listener) {
  GplvmInputs inputs;
  inputs.psi = psi;
  Copies<double> copies;
  const double cells = copies.plan(given["y"], inputs.y, 2);
  const double means = copies.plan(given["mu"], inputs.mu, 2);
  copies.plan(given["s"], inputs.s, 2);
  copies.plan(given["z"], inputs.z, 2);
  copies.plan(given["lengthscales"], inputs.lengthscales, 1);
  copies.plan(given["kernel_variance"], inputs.kernel_variance, 0);
  copies.plan(given["noise_variance"], inputs.noise_variance, 0);
  copies.plan(given["jitter"], inputs.jitter, 0);
  const double n = axis_from_end(inputs.y.shape, 2);
  const double m = axis_from_end(inputs.z.shape, 2);
  const double operations = m * m * (4 * means + 30 * n + 30 * m) + (4 * m + 200) * (cells + means);
  GplvmElbo value = copies.call(gplvm_elbo, inputs, operations, device, listener);
  nb::dict result;
  if (psi) {
    result["psi0"] = from_array(value.psi0);
    result["psi1"] = from_array(value.psi1);
    result["psi2"] = from_array(value.psi2);
  }
  result["kl"] = from_array(value.kl);
  result["elbo"] = from_array(value.elbo);
  result["grad_mu"] = from_array(value.grad_mu);
  result["grad_s"] = from_array(value.grad_s);
  result["grad_z"] = from_array(value.grad_z);
  result["grad_lengthscales"] = from_array(value.grad_lengthscales);
  result["grad_kernel_variance"] = from_array(value.grad_kernel_variance);
  result["grad_noise_variance"] = from_array(value.grad_noise_variance);
  return result;
}

nb::dict call_contrastive_loss(const nb::dict& given, const nb::list& h, const nb::list& phi,
                               const nb::str& device, nb::handle listener) {
  ContrastiveInputs inputs;
  Copies<float> copies;
  copies.plan(given["x"], inputs.x, 2);
  copies.plan(given["u"], inputs.u, 2);
  copies.plan(given["u_negative"], inputs.u_negative, 2);
  double weights = plan_network(copies, h, inputs.h);
  inputs.phi.resize(phi.size());
  for (std::size_t i = 0; i < inputs.phi.size(); ++i) {
    weights += plan_network(copies, nb::cast<nb::list>(phi[i]), inputs.phi[i]);
  }
  const double operations = 4 * weights * (axis_from_end(inputs.x.shape, 2) + 100);
  ContrastiveLoss value = copies.call(contrastive_loss, inputs, operations, device, listener);
  nb::list scorers;
  for (std::vector<Layer>& scorer : value.grad_phi) scorers.append(from_network(scorer));
  nb::dict result;
  result["y"] = from_array(value.y);
  result["r_positive"] = from_array(value.r_positive);
  result["r_negative"] = from_array(value.r_negative);
  result["loss"] = from_array(value.loss);
  result["grad_h"] = from_network(value.grad_h);
  result["grad_phi"] = scorers;
  return result;
}

double call_mutual_information(const Dense<double>& a, const Dense<double>& b, std::int64_t k) {
  return interruptible([&](const Monitor& monitor) {
    return mutual_information({a.data(), a.size()}, {b.data(), b.size()}, k, monitor);
  });
}

double call_misclustering_rate(const Dense<int>& classes, const Dense<int>& clusters) {
  return interruptible([&](const Monitor& monitor) {
    return misclustering_rate({classes.data(), classes.size()}, {clusters.data(), clusters.size()},
                              monitor);
  });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.def("gplvm_elbo", &call_gplvm_elbo);
  module.def("contrastive_loss", &call_contrastive_loss);
  module.def("mutual_information", &call_mutual_information);
  module.def("misclustering_rate", &call_misclustering_rate);
}

}  // namespace latentsweep::python
