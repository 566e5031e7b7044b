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
  void plan(nb::handle from, Array<Number>& to) {
    planned_.emplace_back(nb::cast<Dense<Number>>(from), &to);
  }

  // Calls one of the library's kernels, once its inputs are copied.
  auto call(auto kernel, const auto& inputs, const nb::str& device, nb::handle listener) const {
    const auto work = [&, name = nb::cast<std::string>(device)](const Monitor& monitor) {
      constexpr std::size_t kPiece = 1 << 20;
      for (const auto& [from, to] : planned_) {
        to->shape.assign(from.shape_ptr(), from.shape_ptr() + from.ndim());
        to->values.reserve(from.size());
        for (std::size_t first = 0; first < from.size(); first += kPiece) {
          if (monitor.cancelled()) throw Cancelled();
          to->values.insert(to->values.end(), from.data() + first,
                            from.data() + std::min(from.size(), first + kPiece));
        }
      }
      return kernel(inputs, name, monitor);
    };
    return interruptible(work, listener);
  }

 private:
  std::vector<std::pair<Dense<Number>, Array<Number>*>> planned_;
};

void plan_network(Copies<float>& copies, const nb::list& from, std::vector<Layer>& to) {
  to.resize(from.size());
  for (std::size_t i = 0; i < to.size(); ++i) {
    copies.plan(from[i]["w"], to[i].w);
    copies.plan(from[i]["b"], to[i].b);
  }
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
  copies.plan(given["y"], inputs.y);
  copies.plan(given["mu"], inputs.mu);
  copies.plan(given["s"], inputs.s);
  copies.plan(given["z"], inputs.z);
  copies.plan(given["lengthscales"], inputs.lengthscales);
  copies.plan(given["kernel_variance"], inputs.kernel_variance);
  copies.plan(given["noise_variance"], inputs.noise_variance);
  copies.plan(given["jitter"], inputs.jitter);
  GplvmElbo value = copies.call(gplvm_elbo, inputs, device, listener);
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
  copies.plan(given["x"], inputs.x);
  copies.plan(given["u"], inputs.u);
  copies.plan(given["u_negative"], inputs.u_negative);
  plan_network(copies, h, inputs.h);
  inputs.phi.resize(phi.size());
  for (std::size_t i = 0; i < inputs.phi.size(); ++i) {
    plan_network(copies, nb::cast<nb::list>(phi[i]), inputs.phi[i]);
  }
  ContrastiveLoss value = copies.call(contrastive_loss, inputs, device, listener);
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
