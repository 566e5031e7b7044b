// Where the weights of a batch of contrastive models lie on the card.
//
// Every side of a layer is padded with zeros to a multiple of four, so that kernels move float4s
// and need no edge cases. A padded unit outputs 0 and gets a gradient of 0, so it stays that way.
// Layers are stored transposed, as inputs × outputs and then the biases. A scorer's weights for a
// categorical u follow as a table, with a row for each category. An encoder's linear path follows
// it, transposed too, and then the softmax head: m and a as categories × latents, and c.
#pragma once

#include "kernels/contrastive.hpp"

namespace latentsweep::kernels::cuda {

inline constexpr int kQuad = 4;
// Tensor cores want every row of a matrix to start at a multiple of 16 bytes, in bfloat16 too.
inline constexpr int kTensorAlignment = 8;

// 0 where a model has none.
inline Index widest_network(const ContrastiveShape& shape) {
  return shape.scorers() > 0 ? shape.width : shape.encoder().width;
}

struct NetworkLayout {
  MlpShape dense;        // padded, and without the one-hot inputs
  Index categories = 0;  // rows of the table
  Index head = 0;        // floats of the softmax head

  LATENTSWEEP_PORTABLE Index table_offset() const { return dense.parameter_count(); }
  LATENTSWEEP_PORTABLE Index size() const {
    return round_up(table_offset() + categories * dense.width + head, kTensorAlignment);
  }

  // Where weight `index` of the same network, laid out as in mlp.hpp, lies here.
  LATENTSWEEP_PORTABLE Index position(const MlpShape& plain, Index index) const {
    if (const Index past = index - plain.linear_offset(); past >= 0)
      return dense.linear_offset() + past % plain.inputs * dense.outputs + past / plain.inputs;
    Index layer = plain.depth;
    while (index < plain.weight_offset(layer)) --layer;
    if (index >= plain.bias_offset(layer)) {
      return dense.bias_offset(layer) + index - plain.bias_offset(layer);
    }
    const Index output = (index - plain.weight_offset(layer)) / plain.fan_in(layer);
    const Index input = (index - plain.weight_offset(layer)) % plain.fan_in(layer);
    if (layer == 0 && categories > 0 && input > 0) {
      return table_offset() + (input - 1) * dense.width + output;
    }
    return dense.weight_offset(layer) + input * dense.fan_out(layer) + output;
  }
};

// All encoders come first and then all scorers, trial by trial. Each kind is then equally spaced,
// which lets one batched product serve every trial.
struct ModelLayout {
  ContrastiveShape shape;
  NetworkLayout encoder;
  NetworkLayout scorer;
  Index trials = 0;

  ModelLayout(const ContrastiveShape& plain, Index padded_width, Index trial_count)
      : shape(plain),
        encoder{{round_up(plain.features, kQuad), plain.encoder().width > 0 ? padded_width : 0,
                 plain.depth, round_up(plain.latents, kQuad), plain.activation,
                 plain.encoder().linear_path}},
        scorer{{round_up(plain.categorical ? 1 : 1 + plain.aux, kQuad), padded_width, plain.depth,
                kQuad, plain.activation},
               plain.categorical && plain.head == Head::phi ? plain.aux : 0},
        trials(trial_count) {
    if (plain.head == Head::softmax) encoder.head = 2 * tilts() + round_up(plain.aux, kQuad);
  }

  LATENTSWEEP_PORTABLE Index tilts() const { return shape.aux * encoder.dense.outputs; }
  // Of the positions in one trial's encoder and then its scorers. No float4 lies in two groups.
  LATENTSWEEP_PORTABLE WeightGroups groups() const {
    return {encoder.dense, tilts(), encoder.head};
  }

  LATENTSWEEP_PORTABLE Index encoder_offset(Index trial) const { return trial * encoder.size(); }
  LATENTSWEEP_PORTABLE Index scorer_offset(Index trial, Index latent) const {
    return encoder_offset(trials) + (trial * shape.scorers() + latent) * scorer.size();
  }
  LATENTSWEEP_PORTABLE Index model_size() const {
    return encoder.size() + shape.scorers() * scorer.size();
  }
  LATENTSWEEP_PORTABLE Index batch_size() const { return trials * model_size(); }

  // Where weight `index` of a trial's model, laid out as in contrastive.hpp, lies here.
  LATENTSWEEP_PORTABLE Index position(Index trial, Index index) const {
    const Index past_encoder = index - shape.scorer_offset(0);
    if (past_encoder < 0) return encoder_offset(trial) + encoder.position(shape.encoder(), index);
    if (shape.head == Head::softmax) {
      const Index row = past_encoder / shape.aux;
      const Index category = past_encoder % shape.aux;
      const Index part = row / shape.latents;
      return encoder_offset(trial) + encoder.table_offset() + part * tilts() +
             (part == 2 ? category : category * encoder.dense.outputs + row % shape.latents);
    }
    const Index each = shape.scorer().parameter_count();
    return scorer_offset(trial, past_encoder / each) +
           scorer.position(shape.scorer(), past_encoder % each);
  }

  // The trial that owns a position.
  LATENTSWEEP_PORTABLE Index owner(Index position) const {
    const Index past_encoders = position - encoder_offset(trials);
    return past_encoders < 0 ? position / encoder.size()
                             : past_encoders / (shape.latents * scorer.size());
  }
};

}  // namespace latentsweep::kernels::cuda
