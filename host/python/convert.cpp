#include "host/python/convert.hpp"

#include <cxxabi.h>
#include <nanobind/ndarray.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <thread>
#include <utility>

namespace latentsweep::python {
namespace {

constexpr std::chrono::milliseconds kSignalInterval(50);

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::str decoded(const std::string& text, const char* errors) {
  return nb::borrow<nb::str>(checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), errors)));
}

std::vector<std::string> to_texts(nb::handle texts) {
  std::vector<std::string> result;
  for (const nb::handle text : texts) result.push_back(to_text(text));
  return result;
}

Value::Item to_item(nb::handle item) {
  if (nb::isinstance<nb::bool_>(item)) return nb::cast<bool>(item);
  if (nb::isinstance<nb::int_>(item)) return nb::cast<long long>(item);
  if (nb::isinstance<nb::float_>(item)) return nb::cast<double>(item);
  return to_text(item);
}

Value to_value(nb::handle value) {
  if (!nb::isinstance<nb::list>(value)) {
    return std::visit([](const auto& item) { return Value(item); }, to_item(value));
  }
  std::vector<Value::Item> items;
  for (const nb::handle item : value) items.push_back(to_item(item));
  return Value(items);
}

void set_error(PyObject* type, const Error& error) {
  PyErr_SetObject(type, decoded(error.what(), "backslashreplace").ptr());
}

}  // namespace

std::string to_text(nb::handle text) {
  const auto bytes = nb::borrow<nb::bytes>(
      checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

nb::str from_text(const std::string& text) {
  return decoded(text, "surrogateescape");
}

nb::list from_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(from_text(text));
  return list;
}

Options to_options(nb::handle options) {
  Options result;
  for (const auto [key, value] : nb::cast<nb::dict>(options)) {
    result[to_text(key)] = to_value(value);
  }
  return result;
}

Table to_table(nb::handle table) {
  using Numbers = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  const std::vector<std::string> names = to_texts(table.attr("names"));
  const nb::object columns = table.attr("columns");
  Table result{.row_names = to_texts(table.attr("row_names"))};
  for (const nb::handle cells : columns) {
    Column column{names.at(result.columns.size())};
    if (nb::isinstance<nb::list>(cells)) {
      column.texts = to_texts(cells);
    } else {
      const auto numbers = nb::cast<Numbers>(cells);
      column.numbers.assign(numbers.data(), numbers.data() + numbers.size());
    }
    result.columns.push_back(std::move(column));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return result;
}

std::map<std::string, Table> to_tables(nb::handle tables) {
  std::map<std::string, Table> result;
  for (const auto [key, table] : nb::cast<nb::dict>(tables)) result[to_text(key)] = to_table(table);
  return result;
}

nb::object from_table(Table table) {
  nb::list names;
  nb::list columns;
  for (Column& column : table.columns) {
    names.append(from_text(column.name));
    if (column.numbers.empty()) {
      columns.append(from_texts(column.texts));
    } else {
      const std::size_t rows = column.numbers.size();
      columns.append(from_numbers(std::move(column.numbers), {&rows, 1}));
    }
  }
  return nb::module_::import_("latentsweep._tables")
      .attr("Table")(names, columns, from_texts(table.row_names));
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const UnknownOption& error) {
      set_error(PyExc_TypeError, error);
    } catch (const InputError& error) {
      set_error(PyExc_ValueError, error);
    } catch (const Error& error) {
      set_error(PyExc_RuntimeError, error);
    }
  });
}

void Call::run(const std::function<void(const Monitor&)>& work) {
  std::exception_ptr thrown;
  std::thread worker([&, followed = monitor()] {
    try {
      work(followed);
    } catch (...) {
      thrown = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    ended_ = true;
    wake_.notify_one();
  });
  try {
    serve();
  } catch (const abi::__forced_unwind&) {
    // Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding it,
    // which would abort the process. Later versions park the thread, as this does.
    cancelled_ = true;
    for (;;) ::pause();
  }
  worker.join();
  if (raised_) std::rethrow_exception(raised_);
  if (thrown) std::rethrow_exception(thrown);
}

void Call::relay(const std::function<void()>& task) {
  const auto answer = std::make_shared<std::promise<bool>>();
  std::future<bool> succeeded = answer->get_future();
  {
    const std::lock_guard lock(mutex_);
    tasks_.emplace_back([this, &task, answer] {
      if (!cancelled_) attempt(task);
      answer->set_value(!cancelled_);
    });
    wake_.notify_one();
  }
  if (!succeeded.get()) throw Error("the call was cancelled.");
}

Monitor Call::monitor() {
  Monitor monitor{.cancelled = [this] { return cancelled_.load(); }};
  if (listener_.is_none()) return monitor;

  // These do not wait, so that a busy interpreter does not hold up the training.
  const auto post = [this](const std::function<void()>& task) {
    const std::lock_guard lock(mutex_);
    tasks_.emplace_back([this, task] { attempt(task); });
    wake_.notify_one();
  };
  monitor.progress = [this](const Progress& progress) {
    const std::lock_guard lock(mutex_);
    progress_ = progress;
  };
  monitor.starting = [this, post](const std::vector<std::string>& remarks) {
    post([this, remarks] { listener_.attr("starting")(from_texts(remarks)); });
  };
  monitor.warn = [this, post](const std::string& warning) {
    post([this, warning] { listener_.attr("warn")(from_text(warning)); });
  };
  return monitor;
}

void Call::serve() {
  for (bool ended = false; !ended;) {
    std::deque<std::function<void()>> tasks;
    Progress progress;
    PyThreadState* const state = PyEval_SaveThread();
    {
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, kSignalInterval, [this] { return ended_ || !tasks_.empty(); });
      tasks.swap(tasks_);
      progress = progress_;
      ended = ended_;
    }
    PyEval_RestoreThread(state);

    attempt([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    for (const std::function<void()>& task : tasks) task();
    if (listener_.is_none() || cancelled_) continue;
    attempt([&] {
      listener_.attr("progress")(progress.done, progress.finished_trials, progress.trials);
    });
  }
}

void Call::attempt(const std::function<void()>& task) {
  try {
    task();
  } catch (const std::exception&) {
    if (!raised_) raised_ = std::current_exception();
    cancelled_ = true;
  }
}

}  // namespace latentsweep::python
