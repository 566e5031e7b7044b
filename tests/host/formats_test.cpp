// The bytes of files, gzip, encodings, ARFF, the formats that are refused, and the fuzzers'
// findings.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <csignal>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

#include "host/input/dataset.hpp"
#include "host/input/formats/bytes.hpp"
#include "host/input/formats/records.hpp"
#include "tests/host/support.hpp"
#include "tests/support/cancelling.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

std::string all_of(Bytes& bytes, std::size_t piece = 50'000) {
  std::string all;
  std::string block(piece, '\0');
  for (std::size_t count = piece; count == piece;) {
    count = bytes.read(block);
    all.append(block, 0, count);
  }
  return all;
}

std::string gzipped(std::string plain, bool as_bgzip = false) {
  z_stream stream = {};
  deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::array<Bytef, 6> extra = {'B', 'C', 2, 0, 0, 0};
  gz_header header = {};
  header.extra = extra.data();
  header.extra_len = extra.size();
  if (as_bgzip) deflateSetHeader(&stream, &header);
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

// The compiler does the encoding.
template <class Unit>
std::string in_bytes(const std::basic_string<Unit>& text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof unit - 1 - i : i)));
    }
  }
  return bytes;
}

// Each as `line: text|#number|`.
std::vector<std::string> lines_of(Records& records) {
  std::vector<std::string> lines;
  while (records.next()) {
    std::ostringstream line;
    line << records.line() << ": ";
    for (const Field& field : records.fields()) {
      if (field.is_stored_number()) line << '#' << field.number;
      line << field.text << '|';
    }
    lines.push_back(line.str());
  }
  return lines;
}

class Formats : public ::testing::Test {
 protected:
  std::string saved(const std::string& contents, const std::string& name = "f") const {
    std::ofstream(folder_ / name, std::ios::binary) << contents;
    return folder_ / name;
  }
  std::unique_ptr<Bytes> stored(const std::string& contents) const {
    return open_file(saved(contents), "f");
  }
  std::string unpacked(const std::string& packed) const {
    return all_of(*unpack_gzip(stored(packed), "f"));
  }
  std::string decoded(const std::string& bytes, const std::string& encoding = "") const {
    return all_of(*decode_text(stored(bytes), "f", encoding));
  }
  std::vector<std::string> lines(const std::string& contents, const std::string& name = "f") const {
    return lines_of(*open_records(saved(contents, name), {}));
  }

  // Gives `action` the path of a named pipe, to which a thread writes `contents`.
  void with_pipe(const std::string& contents,
                 const std::function<void(const std::string&)>& action) const {
    const std::string path = folder_ / "pipe";
    ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
    const std::jthread writer([&] { std::ofstream(path, std::ios::binary) << contents; });
    action(path);
  }

  testing::TemporaryFolder folder_;
};

class StandardInput {
 public:
  explicit StandardInput(int descriptor) {
    ::dup2(descriptor, STDIN_FILENO);
    ::close(descriptor);
  }
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;
  ~StandardInput() {
    ::dup2(before_, STDIN_FILENO);
    ::close(before_);
  }

 private:
  int before_ = ::dup(STDIN_FILENO);
};

TEST_F(Formats, APipeCanBeReadTwice) {
  const std::string table = repeated("1,2,3\n", 50'000);
  with_pipe(table, [&](const std::string& path) {
    const auto opened = open_file(path, "pipe");
    Bytes& file = *opened;
    EXPECT_TRUE(all_of(file) == table);
    EXPECT_EQ(file.fraction_read(), 1);
    file.rewind();
    EXPECT_EQ(file.fraction_read(), 0);
    EXPECT_TRUE(all_of(file, 777) == table);
  });
}

TEST_F(Formats, StandardInputStartsWhereTheShellLeftIt) {
  const int file = ::open(saved("title\n1,2\n").c_str(), O_RDONLY);
  ::lseek(file, 6, SEEK_SET);
  const StandardInput redirected(file);
  EXPECT_THAT(lines_of(*open_records("-", {})), ElementsAre("1: 1|2|"));
}

TEST_F(Formats, WhatIsNoFileIsRefused) {
  const auto opening = [](const std::string& path) {
    return refusal([&] { open_records(path, {}); });
  };
  EXPECT_THAT(opening(folder_ / "absent"), HasSubstr("absent: No such file or directory."));
  EXPECT_THAT(opening(folder_ / ""), HasSubstr("Is a directory."));
  EXPECT_THAT(opening("/dev/zero"), HasSubstr("/dev/zero is a device."));
  EXPECT_EQ(read_text_file("/dev/null"), "");

  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0) GTEST_SKIP() << "This machine has no pseudo-terminals.";
  const StandardInput redirected(terminal);
  EXPECT_THAT(opening("-"), HasSubstr("standard input is a terminal."));
}

TEST_F(Formats, APipeThatFindsNoRoomIsRefused) {
  const auto on_limit = std::signal(SIGXFSZ, SIG_IGN);
  rlimit before = {};
  ::getrlimit(RLIMIT_FSIZE, &before);
  with_pipe(repeated("1,2\n", 100), [&](const std::string& path) {
    const rlimit small = {.rlim_cur = 100, .rlim_max = before.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &small);
    const std::string message = refusal([&] { open_file(path, "pipe"); });
    ::setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(message, HasSubstr("cannot keep a copy of pipe in"));
    EXPECT_THAT(message, HasSubstr("TMPDIR"));
  });
  std::signal(SIGXFSZ, on_limit);
}

TEST_F(Formats, AFileThatChangesMeanwhileIsNotMisread) {
  const std::unique_ptr<Bytes> file = stored("1,2\n");
  saved("1,2\n3,");
  EXPECT_EQ(all_of(*file), "1,2\n");
  file->rewind();
  saved("1,");
  EXPECT_THAT(refusal([&] { all_of(*file); }), HasSubstr("became shorter while it was read"));
}

TEST_F(Formats, ReadingAndWaitingCanBeCancelled) {
  EXPECT_TRUE(testing::stops_at_once([&] { decoded("1,2\n"); }));
  const std::string silent = folder_ / "silent";
  ASSERT_EQ(::mkfifo(silent.c_str(), 0600), 0);
  EXPECT_TRUE(testing::stops_at_once([&] { read_text_file(silent); }));
}

TEST_F(Formats, GzipMayHaveMembersAndPadding) {
  std::string numbers;
  for (unsigned i = 0; i < 40'000; ++i) numbers += std::to_string(i * 2'654'435'761U) + '\n';
  const auto bytes = unpack_gzip(
      stored(gzipped(numbers) + gzipped("") + gzipped("end") + std::string(70'000, '\0')), "f");
  EXPECT_TRUE(all_of(*bytes) == numbers + "end");
  EXPECT_EQ(bytes->fraction_read(), 1);
  bytes->rewind();
  EXPECT_TRUE(all_of(*bytes, 333) == numbers + "end");
  EXPECT_EQ(unpacked(gzipped("a", true) + gzipped("b", true) + gzipped("", true)), "ab");
}

TEST_F(Formats, GzipThatIsCutOrDamagedIsRefused) {
  const std::string plain = repeated("1.5,2.5\n", 20);
  const std::string packed = gzipped(plain);
  for (std::size_t size = 1; size < packed.size(); ++size) {
    EXPECT_THAT(refusal([&] { unpacked(packed.substr(0, size)); }), HasSubstr("cut short")) << size;
  }
  std::string altered = packed;
  ++altered[altered.size() - 5];
  EXPECT_THAT(refusal([&] { unpacked(altered); }), HasSubstr("damaged: incorrect data check"));
  EXPECT_THAT(refusal([&] { unpacked(packed + "3,4\n"); }), HasSubstr("damaged"));
  EXPECT_THAT(refusal([&] { unpacked(gzipped(plain, true)); }), HasSubstr("bgzip's last block"));
}

TEST_F(Formats, GzipThatExpandsHugelyIsRefusedAtTheFreeSize) {
  std::string block(std::size_t{1} << 20, '0');
  const auto bytes = unpack_gzip(stored(repeated(gzipped(block), 1000)), "f");
  Index size = 0;
  EXPECT_THAT(refusal([&] {
                while (const Index count = bytes->read(block)) size += count;
              }),
              HasSubstr("f unpacks to more than 250 times its size."));
  EXPECT_EQ(size, kFreelyExpandedBytes);
}

TEST_F(Formats, EveryEncodingGivesTheSameText) {
  // The shifts put each character of several bytes across the end of a block.
  for (std::size_t shift = 0; shift < 4; ++shift) {
    std::string utf8(shift, '1');
    std::u16string utf16(shift, u'1');
    std::u32string utf32(shift, U'1');
    for (int i = 0; i < 12'000; ++i) {
      utf8 += "µ€𝛼,1.25\r\n";
      utf16 += u"µ€𝛼,1.25\r\n";
      utf32 += U"µ€𝛼,1.25\r\n";
    }
    EXPECT_TRUE(decoded(utf8) == utf8);
    EXPECT_TRUE(decoded("\xEF\xBB\xBF" + utf8 + '\x1A') == utf8);
    for (const bool big : {false, true}) {
      EXPECT_TRUE(decoded(in_bytes(u'\uFEFF' + utf16 + u'\x1A', big)) == utf8);
      EXPECT_TRUE(decoded(in_bytes(utf16, big), big ? "utf-16be" : "utf-16le") == utf8);
      EXPECT_TRUE(decoded(in_bytes(U'\uFEFF' + utf32, big)) == utf8);
    }
  }
  for (std::size_t size = 65'520; size < 65'540; ++size) {
    const std::u16string start(size / 2, u'1');
    EXPECT_TRUE(decoded(std::string(size, '1') + "𝛼\x1A") == std::string(size, '1') + "𝛼") << size;
    EXPECT_TRUE(decoded(in_bytes(start + u"𝛼𝛼", false), "utf-16le") ==
                std::string(size / 2, '1') + "𝛼𝛼");
  }
}

TEST_F(Formats, ANamedEncodingIsReadUnlessAMarkSaysOtherwise) {
  const std::string ascii = repeated("1,2\n", 50'000);
  const auto text =
      decode_text(unpack_gzip(stored(gzipped(ascii + "\xB5g,\x80\n" + ascii + "caf\xE9")), "f"),
                  "f", "windows-1252");
  const std::string expected = ascii + "µg,€\n" + ascii + "café";
  for (int pass = 0; pass < 2; ++pass, text->rewind()) EXPECT_TRUE(all_of(*text) == expected);
  EXPECT_EQ(text->description(), "gzip, windows-1252");
  EXPECT_TRUE(decoded(std::string(70'000, '\x80'), "cp1252") == repeated("€", 70'000));
  EXPECT_EQ(decoded("\xE4\xEB\xE8\xED\xE0", "windows-1251"), "длина");
  EXPECT_EQ(decoded("\x92\xB7\x82\xB3", "shift_jis"), "長さ");
  EXPECT_EQ(decoded("\xEF\xBB\xBFµ", "windows-1251"), "µ");
  EXPECT_FALSE(is_encoding("utf-8//IGNORE"));
  EXPECT_FALSE(is_encoding("klingon"));
}

TEST_F(Formats, BrokenTextIsRefusedAtItsLine) {
  const auto fault = [this](const std::string& bytes, const std::string& encoding = "") {
    return refusal([&] { decoded(bytes, encoding); });
  };
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    EXPECT_THAT(
        fault(repeated("1,2"s + ending, 40'000) + "\xB5"),
        AllOf(HasSubstr("f, line 40001: this is not text in UTF-8."), HasSubstr("--encoding")));
  }
  // Too long a form, a surrogate, a stray continuation, and cut short.
  for (const char* bad : {"\xC0\x80", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF", "\xED\xA0\x80", "\x80",
                          "\xE2\x82", "\xE2\x82,"}) {
    EXPECT_THAT(fault("\xEF\xBB\xBF\n"s + bad), HasSubstr("line 2: this is not text in UTF-8"));
  }
  EXPECT_THAT(fault("a\n\x81", "cp1252"), HasSubstr("line 2: this is not text in cp1252"));
  EXPECT_THAT(fault(in_bytes(u"\uFEFFa\n"s, false) + 'b'),
              HasSubstr("line 2: this is not text in UTF-16"));
  EXPECT_THAT(fault(in_bytes(u"\uFEFFa"s + char16_t{0xD800} + u',', false)),
              HasSubstr("line 1: this is not text in UTF-16"));
  for (const std::string& zero : {"a,b\n1,\0002\n"s, in_bytes(u"\uFEFFa\n\0"s, true)}) {
    EXPECT_THAT(fault(zero), HasSubstr("line 2: this is not text"));
  }
  const std::string spec = saved(std::string(kLargestSpecBytes + 1, ' '));
  EXPECT_THAT(refusal([&] { read_text_file(spec); }), HasSubstr("larger than 16.0 MB"));
}

TEST_F(Formats, ArffIsReadInAllItsSpellings) {
  const std::vector<std::string> written = {
      "% Comments may hold 'quotes and, commas",
      "@Relation 'the table'",
      "",
      "  @ATTRIBUTE\t'sepal length' REAL % cm",
      "@attribute \"it's\" integer [0,9]",
      "@attribute class{1, 'b, c',d e}",
      "@attribute note STRING",
      "@attribute day date \"yyyy-MM-dd HH:mm\"",
      "@Data",
      R"(1.5,+2,1,'a\'b\\ 5%\tc',"2020-01-02 03:04")",
      "% between rows",
      " -1e2 , '7' , 'b, c' , '?' , ? % after a row",
      "?\t0x1 \"d e\" 12 ?",
      "1e999,,d e,'',?,",
  };
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    std::string file = written[0];
    for (std::size_t i = 1; i < written.size(); ++i) file += ending + written[i];
    const auto records = open_records(saved(gzipped(file), "table.csv"), {.sheet = "ignored"});
    for (int pass = 0; pass < 2; ++pass, records->rewind()) {
      EXPECT_THAT(lines_of(*records),
                  ElementsAre("4: sepal length|it's|class|note|day|",
                              "10: #1.5|#2|1|a'b\\ 5%\tc|2020-01-02 03:04|",
                              "12: #-100|#7|b, c|?||", "13: |0x1|d e|12||", "14: 1e999||d e|||"));
    }
    EXPECT_EQ(records->form().header, Form::Header::present);
    EXPECT_EQ(records->form().description, "ARFF, gzip");
  }
}

constexpr const char* kThreeAttributes =
    "@relation r\n@attribute x numeric\n@attribute c {no,yes}\n@attribute s string\n@data\n";

TEST_F(Formats, SparseArffHasDefaultsAndWeightsAreIgnoredAloud) {
  const auto records = open_records(
      saved(kThreeAttributes + "{}\n{2 'a}', 0 ?}\n{ 0 3, 1 yes }, {2}\n4,no,b,{0.5}\n"s), {});
  EXPECT_THAT(lines_of(*records),
              ElementsAre("2: x|c|s|", "6: #0|no||", "7: |no|a}|", "8: #3|yes||", "9: #4|no|b|"));
  EXPECT_THAT(records->form().notes, ElementsAre(HasSubstr("weights are ignored")));
  EXPECT_EQ(records->expected_lines(), 5);
}

TEST_F(Formats, BadArffIsRefusedAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"1,no", "the row has 2 values, and the header 3 attributes"},
      {"1,no,", "the row has 2 values"},
      {"1,no,a,b", "the row has 4 values"},
      {"1,ye,a", "\"ye\" is not among the values declared for \"c\""},
      {"1,no,'a", "a quote is never closed"},
      {"1,no,'a\\'", "a quote is never closed"},
      {"1,no,'a'b", "text follows a closing quote"},
      {"1,no,a{b}", "something other than a weight"},
      {"{0 1} 2", "something other than a weight"},
      {"{0 1", "the sparse row is never closed"},
      {"{3 1}", "\"3\" is not the index"},
      {"{-1 1}", "\"-1\" is not the index"},
      {"{0 1,0 2}", "index 0 comes twice"},
      {"{0}", "index 0 has no value"},
  };
  for (const auto& row : rows) {
    EXPECT_THAT(refusal([&] { lines(kThreeAttributes + row.first); }),
                HasSubstr("f, line 6: " + row.second));
  }
  const std::vector<std::pair<std::string, std::string>> headers = {
      {"@attribute bag relational\n", "attribute \"bag\" is relational"},
      {"@attribute sepal length real\n", "attribute \"sepal\" has the unknown type \"length\""},
      {"@attribute c {a,b\n", "the values of \"c\" are never closed"},
      {"@attribute x real\n", "the file ends before @data"},
      {"@atribute x real\n", "\"@atribute\" is not a declaration"},
      {"@data\n", "no @attribute comes before @data"},
  };
  for (const auto& header : headers) {
    EXPECT_THAT(refusal([&] { lines("@relation r\n" + header.first); }),
                HasSubstr("f, line 2: " + header.second));
  }
}

TEST_F(Formats, SparseArffThatExpandsHugelyIsRefused) {
  const std::string file = "@relation r\n" + repeated("@attribute x real\n", 3000) + "@data\n" +
                           repeated("{}\n", 20'000);
  const auto records = open_records(saved(file), {});
  EXPECT_THAT(refusal([&] {
                while (records->next()) {
                }
              }),
              HasSubstr("the sparse rows expand to more than 250 times their size"));
}

TEST_F(Formats, TheEyeStateArffHoldsTheNumbersOfItsCsv) {
  std::ifstream csv(testing::shared_file("data/eeg_eye_state.csv"));
  if (!csv) GTEST_SKIP() << "The shared data sets are absent.";
  const auto arff = open_records(testing::shared_file("data/eeg_eye_state.arff"), {});
  std::string line;
  ASSERT_TRUE(std::getline(csv, line) && arff->next());
  Index rows = 0;
  for (; arff->next(); ++rows) {
    ASSERT_TRUE(std::getline(csv, line));
    ASSERT_EQ(arff->fields().size(), 15U);
    char* rest = line.data();
    for (std::size_t i = 0; i < 14; ++i, ++rest) {
      ASSERT_EQ(arff->fields()[i].number, std::strtod(rest, &rest));
    }
    ASSERT_EQ(arff->fields()[14].text, std::string(1, *rest));
  }
  EXPECT_EQ(rows, 14'980);
}

TEST_F(Formats, OthersAreRecognisedAndGetAWayIn) {
  struct Case {
    std::string head;
    std::string name;
    std::string remedy;
  };
  const std::string hdf5 = "\x89HDF\r\n\x1A\n\0\0"s;
  const std::string xz =
      "\xFD"
      "7zXZ\0\0\4"s;
  const std::string bzip2 = "BZh91AY&SY\1\2";
  const std::vector<Case> cases = {
      {"MATLAB 5.0 MAT-file" + std::string(105, ' ') + "\0\1IM"s, "f", "scipy.io.loadmat"},
      {"\0\0\0\0\3\0\0\0\2\0\0\0"s, "f.MAT", "scipy.io.loadmat"},
      {"MATLAB 7.3 MAT-file" + std::string(493, '\0') + hdf5, "f.mat", "[()].T"},
      {hdf5, "f", "h5py.File"},
      {"PAR1\x15\4\x15", "f", "pandas.read_parquet"},
      {gzipped("PAR1\x15\4\x15"), "f", "Run gunzip on it first. In Python"},
      {gzipped("RDX3\nX\n\0\0\0\3"s), "f", "\n  In Python, give pyreadr.read_r(path)[\"NAME\"]"},
      {gzipped("X\n\0\0\0\3"s), "f", "pyreadr.read_r(path)[None]"},
      {xz, "f.RData", "is an RData file"},
      {bzip2, "f.rds", "is an RDS file"},
      {xz, "f", "unxz"},
      {bzip2, "f", "bunzip2"},
      {"\x28\xB5\x2F\xFD\4", "f", "unzstd"},
      {gzipped(gzipped("1,2\n")), "f", "packed twice"},
      {gzipped("t.csv" + std::string(252, '\0') + "ustar"), "f", "\n  Unpack it with `tar xf`"},
      {"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0"s, "f", "as .xlsx"},
      {"ARROW1\0\0"s, "f", "pandas.read_feather"},
      {"\x80\4\x95", "f", "pandas.read_pickle"},
      {"%%MatrixMarket matrix coordinate real general\n", "f", "Give the path"},
      {"%PDF-1.7\n", "f", "is a PDF document"},
      {"\n<!DOCTYPE html>\n", "f.csv", "is a web page"},
      {"<table border=1>\n<tr><td>1", "f.xls", "is a web page"},
      {in_bytes(u"\uFEFF<?xml version=\"1.0\"?>"s, false), "f", "is XML"},
      {"{\n  \"a\": [1, 2]}", "f", "pandas.read_json"},
      {"[{\"a\": 1}]", "f", "pandas.read_json"},
      {"[[1.5, 2],\n [3, 4]]", "f", "pandas.read_json"},
  };
  for (const Case& known : cases) {
    EXPECT_THAT(refusal([&] { lines(known.head, known.name); }), HasSubstr(known.remedy));
  }
}

TEST_F(Formats, ATableMayBeginLikeAnotherFormat) {
  for (const std::string name :
       {"PAR1", "BZh91AY&SY", "PK", "RDX2", "FEA1", "ARROW1", "MATLAB 5.0 MAT-file", "<b>x</b>",
        "<table>", "[mg]", "[[1]]", "{a}", "@relation", "@attribute x", "%PDF", "X", "A"}) {
    EXPECT_THAT(lines(name + ",b\n2,3\n", "f.mat"), ElementsAre("1: " + name + "|b|", "2: 2|3|"));
  }
  EXPECT_THAT(lines("A\n2\n3\n"), ElementsAre("1: A|", "2: 2|", "3: 3|"));
}

// Each feature's place in the matrix was once an offset from a null pointer.
TEST_F(Formats, ATransposedTableMayHaveNoSamples) {
  const ReadSettings settings{.data = {saved("a\nb\nc\n")},
                              .columns = {"b", "c"},
                              .transpose = true,
                              .header = ReadSettings::Header::yes};
  EXPECT_THAT(refusal([&] { read_input(settings); }), HasSubstr("has a header and no rows"));
}

// At this width, matching each column against all the others would take billions of steps.
class ManyColumns : public Formats {
 protected:
  static constexpr std::size_t kHalf = 30'000;

  // The numbers from `first` up, on one line.
  static std::string row_from(std::size_t first) {
    std::string row;
    for (std::size_t i = 0; i < 2 * kHalf; ++i) row += std::to_string(first + i) + ".5,";
    return row + '\n';
  }
  static std::vector<double> values_from(double first, std::size_t count) {
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
  }

  const std::string lower_ = repeated("a,", kHalf);
  const std::string upper_ = repeated("A,", kHalf);
};

TEST_F(ManyColumns, OfOneNameAreFoundAgainInNewRows) {
  const std::string header = lower_ + upper_ + '\n';
  const ReadSettings settings{.data = {saved(header + row_from(0))}};
  const ColumnLayout trained = read_input(settings).layout;
  const Input rows = read_new_rows(saved(header + row_from(7), "new"), settings, {}, trained);
  EXPECT_TRUE(rows.table.values == values_from(7.5, 2 * kHalf));
}

TEST_F(ManyColumns, OfOneNameAreMatchedBetweenFilesByTheirSpelling) {
  const ReadSettings settings{.data = {saved(lower_ + upper_ + '\n' + row_from(0)),
                                       saved(upper_ + lower_ + '\n' + row_from(0), "g")}};
  std::vector<double> expected = values_from(0.5, 2 * kHalf);
  for (std::size_t i = 0; i < 2 * kHalf; ++i)
    expected.push_back(expected[(i + kHalf) % (2 * kHalf)]);
  EXPECT_TRUE(read_input(settings).table.values == expected);
}

TEST_F(ManyColumns, WithoutNamesKeepTheirOrderInNewRows) {
  ColumnLayout trained{.features = {}, .side = {}, .unnamed_columns = 4 * kHalf};
  for (std::size_t i = 2 * kHalf; i-- > 0;)
    trained.features.push_back({name_by_position(2 * i), 2 * i});
  const ReadSettings settings{.header = ReadSettings::Header::no};
  std::vector<double> expected = values_from(0.5, 2 * kHalf);
  std::ranges::reverse(expected);
  EXPECT_TRUE(read_new_rows(saved(row_from(0)), settings, {}, trained).table.values == expected);
}

}  // namespace
}  // namespace latentsweep::host
