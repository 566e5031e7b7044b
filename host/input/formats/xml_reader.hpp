// An XML file in an archive, parsed as it is unpacked.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <string_view>

#include "host/input/formats/zip_archive.hpp"

struct XML_ParserStruct;

namespace latentsweep::host {

// An opening tag. Programs choose their own prefixes, and strict workbooks have other namespaces,
// so all names are without either.
struct XmlTag {
  std::string_view name;
  const char** attributes;  // each name, then its value

  std::string_view operator[](std::string_view attribute) const;  // empty where it is absent
  bool is_set(std::string_view attribute) const;
};

// Every call throws InputError for a damaged file, and passes on what the handlers throw.
class XmlReader {
 public:
  XmlReader(ZipArchive& archive, std::string file);
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;
  virtual ~XmlReader() = default;

  // Calls the handlers until one of them pauses. False at the end.
  bool parse();

  // Goes back to the start.
  void restart();

  double fraction_parsed() const { return bytes_->fraction_read(); }

 protected:
  virtual void opened(const XmlTag& tag) = 0;
  virtual void closed(std::string_view /*name*/) {}

  void pause();

  // Appends the text up to the next tag to `text`.
  void collect(std::string& text) { collected_ = &text; }

  [[noreturn]] void refuse_as_damaged(std::string_view fault) const;

 private:
  template <class Handler>
  static void handle(void* reader, Handler handler);
  void create_parser();

  ZipArchive& archive_;
  std::string file_;
  std::unique_ptr<Bytes> bytes_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::string* collected_ = nullptr;
  std::exception_ptr thrown_;
  Index depth_ = 0;
  Index passed_depth_ = 0;  // of the element that is being passed over, if any
  Index bytes_since_handler_ = 0;
};

}  // namespace latentsweep::host
