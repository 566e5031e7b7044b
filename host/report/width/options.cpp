#include "host/report/width/resolving.hpp"

#include "kernels/shared/names.hpp"

namespace latentsweep::host {

OptionTable declared(Of<engine::WidthSettings>) {
  using S = engine::WidthSettings;
  constexpr auto kAlways = Option::Axis::always;
  return {
      declare("generate", &S::generate,
              "Generate the data, with known sources, instead of reading a file",
              {"tcl", "mvcl", "segments"}),
      declare("recipe", &S::recipe,
              "Sets the defaults of the training and the split; by default paper for --generate "
              "tcl and mvcl, and otherwise tuned",
              {"tuned", "paper"})
          .no_default(),
      declare("widths", &S::width,
              "Units in each hidden layer, where 0 is a linear h; by default 0 (not in the paper "
              "recipe) and 4, 8, 16 ... 512",
              {0, 16384})
          .swept(kAlways, "width")
          .no_default(),
      declare("samples", &S::samples,
              "Training rows of generated data; by default 5000, or 500 for each segment", {4, 1e9})
          .swept(kAlways)
          .no_default(),
      declare("latents", &S::latents,
              "Components to learn; by default 2 for tcl and mvcl, and otherwise up to 5",
              {1, 1024})
          .no_default(),
      declare("steps", &S::steps, "Training steps", {1, 1e9}).swept(kAlways),
      declare("depth", &S::depth,
              "Hidden layers in each network; by default 2, or 3 in the paper recipe", {1, 64})
          .swept()
          .no_default(),
      declare("batch", &S::batch, "Rows drawn, with replacement, for each step", {1, 1e6}).swept(),
      declare("learning_rate", &S::learning_rate,
              "Adam's learning rate; by default 0.02, or 0.0005 in the paper recipe", {1e-12})
          .swept()
          .no_default(),
      declare("head", &S::head,
              "What joins the components with u; by default softmax, or phi for a continuous u and "
              "in the paper recipe",
              {"phi", "softmax"})
          .swept()
          .no_default(),
      declare("start", &S::start,
              "Whether h has a linear path that starts at FastICA; by default ica, or random in "
              "the paper recipe",
              {"ica", "random"})
          .swept()
          .no_default(),
      declare("schedule", &S::schedule,
              "Of the learning rate; by default cosine, or constant in the paper recipe",
              {"cosine", "constant"})
          .swept()
          .no_default(),
      declare("weight_decay", &S::weight_decay,
              "AdamW's decay of the matrices of h's layers. Without this and --input-noise, the "
              "tuned recipe tries both 25 * width / samples and 1",
              {0, 1000})
          .swept(),
      declare("input_noise", &S::input_noise,
              "The s.d. of fresh noise on the scaled training rows. Without this and "
              "--weight-decay, the tuned recipe tries both 0 and 0.75",
              {0, 1000})
          .swept(),
      declare("activation", &S::activation, "The hidden units' function; only tanh is smooth",
              kernels::kActivationNames)
          .swept(),
      declare("negatives", &S::negatives,
              "Whether a row's shuffled u is drawn at every step, or once", {"fresh", "fixed"})
          .swept(),
      declare("restarts", &S::restarts, "Starts to train in each trial, of which the best is kept",
              {1, 1000})
          .swept(),
      declare("precision", &S::precision,
              "How a GPU's tensor cores may round the networks' products; the default, auto, is "
              "tf32 above width "
              "64, and fp32 up to it",
              kernels::kPrecisionNames)
          .no_default(),
      declare("frames", &S::frames,
              "Time frames to tell apart in each recording; by default 2 x latents + 1 for tcl, 40 "
              "for segments, and one for every 250 rows of a file, from 2 x latents + 1 to 100",
              {2, 1e5})
          .no_default(),
      declare("mixing_layers", &S::mixing_layers,
              "Of --generate segments, where 1 is a linear mixture; by default 2", {1, 64})
          .no_default(),
      declare("split", &S::split,
              "Which rows of the file are held out; by default the middle of each frame, or its "
              "end (blocked) in the paper recipe",
              {"blocked", "random", "ordered", "group", "none", "middle"})
          .no_default(),
      declare("scale", &S::scale,
              "Scaling, fitted on the training rows; by default robust for a file, and whiten for "
              "generated data",
              scale_names())
          .no_default(),
      declare("probe_points", &S::probe_points,
              "Rows at which to probe each trained network, or 0 for none; by default 500, and "
              "fewer above 3 latents",
              {0, 1e6})
          .no_default(),
      declare("probe_steps", &S::probe_steps,
              "The probes' finite-difference steps, in standard deviations of a component",
              {1e-4, 10}),
      declare("nu", &S::nu, "For the bound: how far the best network's loss is above the optimum",
              {0}),
      declare("fourth_derivative", &S::fourth_derivative,
              "For the bound: C_t, the largest fourth derivative of the error in r", {1e-12}),
      declare("delta", &S::delta, "For the bound: the probability that it fails", {1e-12, 0.999})};
}

OptionTable declared(Of<WidthFileSettings>) {
  using S = WidthFileSettings;
  return {
      declare("aux", &S::aux, "Columns that hold the auxiliary variable u, in place of time frames")
          .shown_as("COLUMNS")
          .in(Scope::input),
      declare("aux_file", &S::aux_file, "A file that holds u, with a row for each of the data's")
          .names_path()
          .in(Scope::input),
      declare("aux_type", &S::aux_type,
              "What u is; by default categorical where it holds only text or integers",
              {"categorical", "continuous"}),
      declare("group", &S::group, "The column that says which recording a row is from")
          .shown_as("COLUMN")
          .in(Scope::input),
      declare("sources", &S::sources,
              "A file of the true sources, with a row for each of the data's; gives mi and mcc")
          .names_path()
          .in(Scope::input),
      declare("train_rows", &S::train_rows,
              "Rows of each recording to train on; by default about four fifths", {4, 1e9})};
}

}  // namespace latentsweep::host
