// An XML file in an archive, parsed as it is unpacked.
#include <expat.h>
#include <fmt/format.h>

#include "host/input/formats/archive.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr int kPieceBytes = 1 << 16;
constexpr Index kDeepest = 100;
// Before version 2.6, Expat scans an unfinished tag again with each piece.
constexpr Index kLongestTagBytes = Index{4} << 20;

std::string_view without_prefix(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

XML_Parsing state_of(XML_Parser parser) {
  XML_ParsingStatus status;
  XML_GetParsingStatus(parser, &status);
  return status.parsing;
}

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    const std::string_view given = *pair;
    if (without_prefix(given) == attribute && !given.starts_with("xmlns:")) return pair[1];
  }
  return {};
}

bool XmlTag::is_set(std::string_view attribute) const {
  const std::string value = lower_case((*this)[attribute]);
  return value == "1" || value == "true";
}

XmlReader::XmlReader(ZipArchive& archive, std::string file)
    : archive_(archive),
      file_(std::move(file)),
      bytes_(archive.open(file_)),
      parser_(nullptr, XML_ParserFree) {
  restart();
}

// An exception must not pass through Expat, which is C.
template <class Handler>
void XmlReader::handle(void* reader, Handler handler) {
  XmlReader& self = *static_cast<XmlReader*>(reader);
  if (self.thrown_) return;
  self.bytes_since_handler_ = 0;
  try {
    handler(self);
  } catch (...) {
    self.thrown_ = std::current_exception();
    XML_StopParser(self.parser_.get(), XML_FALSE);
  }
}

void XmlReader::restart() {
  bytes_->rewind();
  collected_ = nullptr;
  thrown_ = nullptr;
  depth_ = passed_depth_ = bytes_since_handler_ = 0;
  parser_.reset(XML_ParserCreate(nullptr));
  if (!parser_) throw std::bad_alloc();
  XML_SetStartElementHandler(parser_.get(), [](void* reader, const char* name, const char** pairs) {
    handle(reader, [&](XmlReader& self) {
      if (++self.depth_ > kDeepest) self.refuse_as_damaged("its tags are nested too deeply");
      self.collected_ = nullptr;
      // Of alternatives, a reader that knows no extension takes Fallback. rPh is a phonetic aid.
      const XmlTag tag{without_prefix(name), pairs};
      if (self.passed_depth_ == 0 && (tag.name == "Choice" || tag.name == "rPh"))
        self.passed_depth_ = self.depth_;
      if (self.passed_depth_ == 0) self.opened(tag);
    });
  });
  XML_SetEndElementHandler(parser_.get(), [](void* reader, const char* name) {
    handle(reader, [&](XmlReader& self) {
      self.collected_ = nullptr;
      if (self.passed_depth_ == 0 && self.closed) self.closed(without_prefix(name));
      if (self.passed_depth_ == self.depth_--) self.passed_depth_ = 0;
    });
  });
  XML_SetCharacterDataHandler(parser_.get(), [](void* reader, const char* text, int size) {
    handle(reader, [&](XmlReader& self) {
      if (self.collected_ == nullptr) return;
      if (std::ssize(self.collected_->append(text, size)) > kLongestLineBytes) {
        self.refuse_as_damaged("a text is longer than " + size_text(kLongestLineBytes));
      }
    });
  });
  // No workbook has one, and its entities could expand hugely.
  XML_SetStartDoctypeDeclHandler(
      parser_.get(), [](void* reader, const char*, const char*, const char*, int) {
        handle(reader, [](XmlReader& self) { self.refuse_as_damaged("it declares a DOCTYPE"); });
      });
}

bool XmlReader::parse() {
  XML_Parser parser = parser_.get();
  XML_SetUserData(parser, this);
  while (state_of(parser) != XML_FINISHED) {
    XML_Status status{};
    if (state_of(parser) == XML_SUSPENDED) {
      status = XML_ResumeParser(parser);
    } else {
      if (bytes_since_handler_ > kLongestTagBytes) {
        refuse_as_damaged("a tag is longer than " + size_text(kLongestTagBytes));
      }
      auto* const piece = static_cast<char*>(XML_GetBuffer(parser, kPieceBytes));
      if (piece == nullptr) throw std::bad_alloc();
      const auto size = static_cast<int>(bytes_->read({piece, kPieceBytes}));
      bytes_since_handler_ += size;
      status = XML_ParseBuffer(parser, size, static_cast<int>(size < kPieceBytes));
    }
    if (thrown_) std::rethrow_exception(thrown_);
    if (status == XML_STATUS_ERROR) {
      refuse_as_damaged(
          fmt::format("its XML cannot be read ({})", XML_ErrorString(XML_GetErrorCode(parser))));
    }
    if (status == XML_STATUS_SUSPENDED) return true;
  }
  return false;
}

void XmlReader::pause() {
  if (state_of(parser_.get()) == XML_PARSING) XML_StopParser(parser_.get(), XML_TRUE);
}

void XmlReader::refuse_as_damaged(std::string_view fault) const {
  archive_.refuse_as_damaged(fmt::format("in its part {}, {}", in_quotes(file_), fault));
}

}  // namespace latentsweep::host
