#include "kernels/cuda/bulk.hpp"

#include "kernels/cuda/device.cuh"

namespace latentsweep::kernels::cuda {
namespace {

__global__ void scatter_weights(ModelLayout layout, Index trial, const float* plain,
                                float* padded) {
  for (Index i = first_item(); i < layout.shape.parameter_count(); i += item_stride())
    padded[layout.position(trial, i)] = plain[i];
}

__global__ void gather_weights(ModelLayout layout, Index trial, const float* padded, float* plain) {
  for (Index i = first_item(); i < layout.shape.parameter_count(); i += item_stride())
    plain[i] = padded[layout.position(trial, i)];
}

// Threads that meet in one flag all write the same value.
__global__ void flag_weights(ModelLayout layout, const float* weights, TrialState* states) {
  for (Index i = first_item(); i < layout.batch_size(); i += item_stride()) {
    if (!std::isfinite(weights[i])) states[layout.owner(i)].diverged = true;
  }
}

__global__ void list_addresses(double* first, Index stride, const Index* offsets, Index each,
                               double** pointers, Index count) {
  for (Index i = first_item(); i < count; i += item_stride())
    pointers[i] = first + i / each * stride + offsets[i % each];
}

__global__ void start_coordinates(GplvmShape shape, const double* parameters, double* vectors) {
  const Index size = shape.parameter_count();
  const LbfgsVectors own{vectors + blockIdx.x * LbfgsVectors::count() * size, size};
  for (Index i = first_item(); i < size; i += item_stride()) {
    const double value = parameters[blockIdx.x * size + i];
    own.point()[i] = own.trial()[i] = i < shape.s_offset() ? value : log(value) / shape.log_rate(i);
  }
}

}  // namespace

void scatter_model(const Stream& stream, const ModelLayout& layout, Index trial, const float* plain,
                   float* padded) {
  launch(stream, scatter_weights, over_items(1, layout.shape.parameter_count()), layout, trial,
         plain, padded);
}

void gather_model(const Stream& stream, const ModelLayout& layout, Index trial, const float* padded,
                  float* plain) {
  launch(stream, gather_weights, over_items(1, layout.shape.parameter_count()), layout, trial,
         padded, plain);
}

void flag_diverged(const Stream& stream, const ModelLayout& layout, const float* weights,
                   TrialState* states) {
  launch(stream, flag_weights, over_items(1, layout.batch_size()), layout, weights, states);
}

void list_matrices(const Stream& stream, double* first, Index stride,
                   const DeviceArray<Index>& offsets, DeviceArray<double*>& pointers) {
  launch(stream, list_addresses, over_items(1, pointers.size()), first, stride, offsets.data(),
         offsets.size(), pointers.data(), pointers.size());
}

void start_lbfgs(const Stream& stream, const GplvmShape& shape,
                 const DeviceArray<double>& parameters, double* vectors) {
  const Index size = shape.parameter_count();
  if (parameters.size() == 0) return;
  launch(stream, start_coordinates, over_items(parameters.size() / size, size), shape,
         parameters.data(), vectors);
}

}  // namespace latentsweep::kernels::cuda
