// The shapes that the self-test runs, each for a way in which a kernel can go wrong.
#pragma once

#include "bench/kernels/checks.hpp"

namespace latentsweep::bench::cases {

template <class Case>
struct Sized {
  Size size;
  Case which;
};

using enum Size;
using enum kernels::Activation;
using enum kernels::Precision;
using enum kernels::EncoderParts;
using enum kernels::Head;
using kernels::Covariance;

// A grid's y and z end at 65,535.
inline constexpr Index kOverGridY = 66001;

// Features, latents, u, whether it is categorical, width, depth, activation, and where they are not
// the paper's the encoder's parts and the head; rows; trials.
inline constexpr Sized<NetworkCase> kNetworks[] = {
    // Fused widths.
    {quick, {{1, 1, 1, false, 1, 1, tanh}, 2, 1}},
    {quick, {{2, 2, 5, true, 4, 3, relu}, 131, 4}},
    {quick, {{3, 2, 2, false, 7, 2, leaky_relu}, 37, 3}},
    {quick, {{3, 1, 7, true, 16, 2, tanh}, 19, 2}},
    {quick, {{14, 2, 60, true, 31, 3, relu}, 21, 2}},
    {quick, {{5, 1, 3, false, 64, 3, tanh}, 13, 2}},  // over 48 KB of shared memory
    {full, {{2, 33, 3, true, 3, 7, tanh}, 19, 3}},
    {full, {{3, 2, 300, true, 9, 2, leaky_relu}, 1301, 3}},
    {full, {{70, 3, 33, false, 48, 2, leaky_relu}, 65, 3}},
    {full, {{2, 2, 5, true, 64, 8, tanh}, 33, 2}},
    // The paper's networks, with its few trials and with many, which take different kernels.
    {full, {{2, 2, 5, true, 8, 3, relu}, 256, 5}},
    {full, {{2, 2, 5, true, 16, 3, relu}, 256, 5}},
    {full, {{2, 2, 5, true, 32, 3, relu}, 256, 5}},
    {full, {{2, 2, 5, true, 64, 3, relu}, 256, 5}},
    {full, {{2, 2, 5, true, 4, 3, relu}, 256, 1201}},
    {card, {{2, 2, 5, true, 8, 3, leaky_relu}, 256, 1201}},
    {card, {{2, 2, 2, false, 16, 3, tanh}, 257, 1201}},
    {card, {{2, 2, 5, true, 32, 3, relu}, 256, 1201}},
    {card, {{2, 2, 5, true, 64, 3, relu}, 256, 1201}},
    {card, {{14, 5, 3, false, 57, 3, tanh}, 131, 1201}},
    {card, {{2, 1, 3, true, 3, 1, tanh}, 5, kOverGridY}},
    {card, {{2, 2, 3, true, 5, 2, tanh}, kOverGridY, 2}},
    // Wide ones.
    {quick, {{3, 2, 2, false, 67, 2, tanh}, 11, 2}},
    {quick, {{2, 1, 5, true, 65, 2, relu}, 19, 3}},
    {quick, {{2, 2, 3, true, 72, 1, leaky_relu}, 9, 1}},
    {full, {{2, 2, 17, true, 97, 3, relu}, 301, 3}},
    {full, {{5, 1, 2, false, 270, 2, leaky_relu}, 33, 4}},
    {full, {{2, 2, 5, true, 512, 3, tanh}, 9, 2}},
    {card, {{2, 2, 5, true, 128, 3, relu}, 256, 301}},
    {card, {{2, 2, 5, true, 512, 3, relu}, 256, 5}},
    {card, {{3, 1, 2, false, 2051, 2, tanh}, 17, 2}},
    {card, {{2, 32, 3, true, 65, 2, tanh}, 3, kOverGridY / 32}},  // scorers
    {card, {{2, 1, 3, true, 65, 2, tanh}, kOverGridY, 2}},
    // The tuned recipe's parts, in fused and in wide networks.
    {quick, {{5, 5, 11, true, 7, 2, relu, network_and_linear, softmax}, 150, 3}},
    {quick, {{3, 2, 4, true, 0, 2, relu, linear, softmax}, 37, 3}},
    {quick, {{6, 1, 2, false, 5, 1, tanh, linear, phi}, 70, 2}},
    {quick, {{2, 2, 3, true, 17, 1, tanh, network_and_linear, phi}, 19, 2}},
    {quick, {{2, 3, 2, true, 33, 2, tanh, network, softmax}, 19, 2}},
    {quick, {{5, 5, 7, true, 66, 2, relu, network_and_linear, softmax}, 13, 2}},
    {quick, {{3, 2, 2, false, 65, 1, tanh, linear, phi}, 9, 2}},
    {full, {{5, 5, 40, true, 64, 2, relu, network_and_linear, softmax}, 256, 5}},
    {full, {{20, 20, 1301, true, 16, 2, relu, network_and_linear, softmax}, 301, 3}},
    {full, {{1031, 3, 9, true, 0, 2, relu, linear, softmax}, 33, 3}},  // too many inputs to fuse
    {full, {{37, 2, 5, true, 97, 2, tanh, network_and_linear, phi}, 65, 3}},
    {full, {{5, 5, 40, true, 4, 2, relu, network_and_linear, softmax}, 256, 1201}},
    {card, {{5, 5, 40, true, 64, 2, relu, network_and_linear, softmax}, 256, 1201}},
    {card, {{5, 5, 40, true, 256, 2, relu, network_and_linear, softmax}, 256, 301}},
    {card, {{2, 2, kOverGridY, true, 5, 2, tanh, network_and_linear, softmax}, 65, 2}},
    // Tensor cores. A CPU has none, and leaves these out.
    {quick, {{3, 2, 2, false, 72, 2, tanh}, 16, 2, automatic}},
    {quick, {{3, 2, 2, false, 136, 2, tanh}, 16, 2, bf16}},
    {quick, {{2, 1, 5, true, 67, 2, relu}, 19, 2, automatic}},
    {quick, {{2, 1, 5, true, 131, 2, relu}, 19, 2, bf16}},
    {quick, {{3, 2, 5, true, 136, 2, relu, network_and_linear, softmax}, 16, 2, bf16}},
    // Those of the fused kernels.
    {quick, {{3, 2, 2, false, 19, 3, tanh}, 37, 2, tf32}},
    {quick, {{3, 2, 5, true, 33, 2, tanh, network_and_linear, softmax}, 67, 2, tf32}},
    {quick, {{2, 1, 5, true, 67, 2, relu}, 19, 1, tf32}},
    {card, {{2, 2, 5, true, 128, 3, tanh}, 256, 5, tf32}},
    {card, {{2, 2, 5, true, 128, 3, relu}, 256, 301, tf32}},
    {card, {{5, 5, 40, true, 128, 2, relu, network_and_linear, softmax}, 256, 301, tf32}},
    {card, {{5, 5, 40, true, 32, 2, tanh, network_and_linear, softmax}, 256, 1201, tf32}},
    {card, {{2, 2, 5, true, 32, 3, relu}, 256, 5, tf32}},
    {card, {{2, 2, 5, true, 64, 3, relu}, 256, 301, bf16}},
    {card, {{5, 3, 3, false, 131, 3, leaky_relu}, 97, 7, tf32}},
    {card, {{5, 3, 3, false, 131, 3, leaky_relu}, 97, 7, bf16}},
    {card, {{2, 2, 5, true, 256, 3, relu}, 256, 41, tf32}},
    {card, {{2, 2, 5, true, 256, 3, relu}, 256, 41, bf16}}};

// Too long for a step or a float32 gradient: more tiles of 64 rows than a grid's y holds.
inline constexpr Sized<NetworkCase> kLongSets[] = {
    {card, {{1, 1, 2, true, 3, 1, tanh}, 64 * kOverGridY, 1}}};

// Rows, columns, latents, inducing points; trials; patterns; whether some are singular; hidden
// columns; split precision.
inline constexpr Sized<GplvmCase> kGplvms[] = {
    {quick, {{2, 1, 1, 1}, 1}},
    {quick, {{19, 5, 3, 7}, 4}},
    {quick, {{33, 7, 4, 17}, 2, 3}},
    {quick, {{19, 5, 3, 7}, 5, 2, true}},
    {quick, {{19, 5, 3, 7}, 3, 1, false, 40}},
    {quick, {{9, 3, 33, 3}, 2}},
    {quick, {{11, 2, 5, 83}, 1}},  // an M×M matrix is over 48 KB
    {full, {{437, 48, 2, 25}, 5}},
    {full, {{437, 48, 10, 50}, 5}},
    {full, {{150, 41, 3, 9}, 3, 41}},
    {card, {{2000, 100, 10, 50}, 5, 1, false, 1900}},
    {full, {{129, 70, 20, 131}, 2}},
    {full, {{5003, 3, 2, 5}, 301}},
    {card, {{437, 48, 10, 50}, 601, 1, true}},
    {card, {{5000, 48, 10, 64}, 3, 2}},
    {card, {{401, 5, 6, 367}, 2}},  // pairs of inducing points
    {card, {{301, 1031, 70, 33}, 2}},
    {card, {{64 * kOverGridY, 1, 1, 2}, 1}},
    {card, {{5, 2, 2, 3}, kOverGridY}},
    {card, {{7, 33, 2, 3}, kOverGridY / 33 + 1, 33}}};  // patterns

inline constexpr Sized<GplvmCase> kFits[] = {{quick, {{70, 5, 3, 7}, 3, 1, false, 0, true}},
                                             {quick, {{19, 3, 12, 5}, 2, 1, false, 0, true}},
                                             {full, {{437, 48, 10, 50}, 5, 1, false, 0, true}},
                                             {card, {{5000, 48, 10, 83}, 3, 1, false, 0, true}},
                                             {quick, {{19, 5, 3, 7}, 4, 2}},
                                             {quick, {{13, 3, 2, 5}, 3, 1, true}},
                                             {full, {{301, 12, 5, 17}, 5}},
                                             {card, {{437, 48, 10, 50}, 301, 1, true}},
                                             {card, {{kOverGridY, 3, 2, 5}, 2}},
                                             {card, {{9, 3, 2, 3}, kOverGridY, 1, true}}};

// The inner and the outer network, each as inputs, width, depth, outputs, activation, linear path;
// points; trials.
inline constexpr Sized<ProbeCase> kProbes[] = {
    {quick, {{{2, 17, 3, 2, relu}, {2, 2, 1, 2, leaky_relu}, 13}, 4}},
    {quick, {{{5, 9, 2, 5, tanh}, {5, 70, 2, 5, tanh}, 2}, 2}},
    {quick, {{{3, 9, 2, 3, tanh, true}, {3, 0, 2, 3, relu, true}, 3}, 2}},
    {quick, {{{2, 0, 2, 2, relu, true}, {2, 5, 1, 2, tanh, true}, 3}, 2}},
    {full, {{{2, 64, 3, 2, leaky_relu}, {2, 33, 2, 2, tanh}, 301}, 5}},
    {full, {{{32, 33, 1, 32, leaky_relu}, {32, 32, 1, 32, tanh}, 1}, 2}},
    {full, {{{3, 512, 3, 3, relu}, {3, 131, 2, 3, tanh}, 1}, 2}},
    {card, {{{2, 128, 3, 2, relu}, {2, 128, 3, 2, relu}, 101}, 301}},
    {card, {{{3, 2051, 2, 3, tanh}, {3, 5, 1, 3, tanh}, 1}, 1}},  // over 48 KB of activations
    {card, {{{2, 3, 1, 2, tanh}, {2, 3, 1, 2, tanh}, kOverGridY}, 2}},
    {card, {{{2, 3, 1, 2, tanh}, {2, 3, 1, 2, tanh}, 1}, kOverGridY}}};

// Rows, dimensions, components, covariance; starts; trials.
inline constexpr Sized<MixtureCase> kMixtures[] = {
    {quick, {{131, 3, 5, Covariance::full}, 3, 2}},
    {quick, {{37, 5, 2, Covariance::tied}, 3, 2}},
    {quick, {{53, 4, 3, Covariance::pooled}, 2, 1}},
    {quick, {{19, 2, 47, Covariance::diagonal}, 1, 1}},   // over 48 KB of shared memory
    {quick, {{9, 231, 3, Covariance::spherical}, 1, 1}},  // over any card's
    {full, {{437, 10, 10, Covariance::full}, 10, 5}},
    {full, {{437, 10, 10, Covariance::tied}, 10, 5}},
    {full, {{437, 10, 10, Covariance::pooled}, 10, 5}},
    {card, {{437, 10, 10, Covariance::full}, 100, 101}},  // several waves
    {card, {{701, 256, 3, Covariance::full}, 3, 2}},
    {card, {{kOverGridY, 7, 9, Covariance::tied}, 2, 2}},  // several launches
    {card, {{9, 2, 2, Covariance::spherical}, 1, kOverGridY}}};

// For the checks of steadiness: one shape for each path that a batch can take.
inline constexpr Sized<NetworkCase> kSteadyNetworks[] = {
    {quick, {{3, 2, 4, true, 7, 2, relu}, 67, 3}},
    {quick, {{2, 1, 2, false, 65, 2, tanh}, 9, 3}},
    {quick, {{3, 2, 6, true, 7, 2, relu, network_and_linear, softmax}, 131, 3}},
    {quick, {{3, 2, 6, true, 65, 2, tanh, network_and_linear, softmax}, 9, 3}},
    {quick, {{2, 1, 3, true, 19, 2, tanh}, 37, 2, tf32}},
    {card, {{2, 2, 5, true, 128, 3, relu}, 256, 301, tf32}},
    {quick, {{2, 1, 3, true, 129, 2, tanh}, 9, 2, bf16}},  // with a rounded copy of the weights
    {full, {{2, 2, 5, true, 64, 3, relu}, 256, 5}},
    {card, {{2, 2, 5, true, 32, 3, relu}, 256, 701}},
    {card, {{5, 5, 40, true, 64, 2, relu, network_and_linear, softmax}, 256, 301}},
    {card, {{2, 2, 5, true, 64, 3, tanh}, 256, 301}},
    {card, {{2, 2, 5, true, 128, 3, relu}, 256, 41}},
    {card, {{2, 2, 5, true, 256, 3, tanh}, 256, 11, tf32}}};

inline constexpr Sized<GplvmCase> kSteadyFits[] = {
    {quick, {{13, 3, 2, 5}, 3, 2}},
    {quick, {{13, 3, 2, 5}, 3, 1, false, 0, true}},
    {full, {{437, 48, 10, 50}, 5}},
    {card, {{437, 48, 10, 50}, 101}},
    {card, {{2003, 5, 10, 17}, 3}}};  // blocks share a step of L-BFGS

inline constexpr Sized<ProbeCase> kSteadyProbes[] = {
    {quick, {{{2, 5, 2, 2, tanh}, {2, 3, 1, 2, tanh}, 3}, 3}},
    {card, {{{2, 64, 3, 2, relu}, {2, 64, 3, 2, relu}, 101}, 101}}};

inline constexpr Sized<MixtureCase> kSteadyMixtures[] = {
    {quick, {{37, 2, 3, Covariance::full}, 2, 3}},
    {card, {{437, 10, 10, Covariance::full}, 20, 41}}};

}  // namespace latentsweep::bench::cases
