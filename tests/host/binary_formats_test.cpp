// Arrays and workbooks that are odd or damaged. saved_by_peers_test.py has the ordinary ones.
#include <fmt/format.h>

#include <fstream>

#include "host/input/formats/readers.hpp"
#include "host/store/segment.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::unique_ptr<Records> opened(const std::string& contents, const FormOptions& options = {}) {
  const testing::TemporaryFolder folder;
  std::ofstream(folder / "f", std::ios::binary) << contents;
  if (contents.starts_with("PK")) return open_records(folder / "f", options);
  return read_npy(open_file(folder / "f", "f"), "f");
}

// "1: 2.5,'a', | 2: ...", with each line's number, and text in quotes.
std::string lines_of(Records& records) {
  std::string text;
  while (records.next()) {
    text += fmt::format("{}{}:", text.empty() ? "" : " | ", records.line());
    char before = ' ';
    for (const Field& field : records.fields()) {
      text += std::exchange(before, ',');
      if (field.is_stored_number()) text += fmt::format("{}", field.number);
      if (!field.text.empty()) text += fmt::format("'{}'", field.text);
    }
  }
  return text;
}

// The lines, which must be the same after any rewind, or the refusal.
std::string read(const std::string& contents, const FormOptions& options = {}) {
  try {
    const auto records = opened(contents, options);
    records->next();
    records->rewind();
    std::string lines = lines_of(*records);
    EXPECT_FALSE(records->next());
    records->rewind();
    EXPECT_EQ(lines_of(*records), lines);
    return lines;
  } catch (const InputError& error) {
    return error.what();
  }
}

std::vector<std::string> notes_on(const std::string& contents, const FormOptions& options = {}) {
  const auto records = opened(contents, options);
  lines_of(*records);
  records->rewind();
  lines_of(*records);
  return records->form().notes;
}

std::string with_header(const std::string& header, const std::string& data, char version = 1) {
  const auto length = static_cast<std::uint32_t>(header.size());
  return "\x93NUMPY"s + version + '\0' +
         std::string(reinterpret_cast<const char*>(&length), version == 1 ? 2 : 4) + header + data;
}

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false) {
  return with_header(
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}  \n",
                  type[0] == '[' ? type : '\'' + type + '\'', fortran ? "True" : "False", shape),
      data);
}

template <class Item>
std::string stored(const std::vector<Item>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
}

TEST(Npy, NumbersOfEachWidthAndByteOrder) {
  EXPECT_EQ(read(npy("|i1", "(2,)", "\x80\x7F")), "1: -128 | 2: 127");
  EXPECT_EQ(read(npy(">i2", "(1, 2)", "\xFF\xFE\x01\x02")), "1: -2,258");
  EXPECT_EQ(read(npy("<u4", "(1,)", "\xFE\xFF\xFF\xFF")), "1: 4294967294");
  EXPECT_EQ(read(npy(">f4", "(1,)", "\xBF\xC0\0\0"s)), "1: -1.5");
  EXPECT_EQ(read(npy("|b1", "(1, 2)", "\0\2"s)), "1: 0,1");
  EXPECT_EQ(
      read(npy("<f2", "(1, 5)", stored<std::uint16_t>({0xC100, 0x7BFF, 0x200, 0xFC00, 0x7E00}))),
      "1: -2.5,65504,3.0517578125e-05,-inf,");
}

TEST(Npy, IntegersThatADoubleWouldRoundAreText) {
  EXPECT_EQ(read(npy("<i8", "(1, 2)", stored<Index>({9007199254740991, -9007199254740993}))),
            "1: 9007199254740991,'-9007199254740993'");
  EXPECT_EQ(read(npy("<u8", "(1,)", std::string(8, '\xFF'))), "1: '18446744073709551615'");
}

TEST(Npy, BothOrdersAcrossManyBlocks) {
  constexpr int kRows = 30'011;
  std::vector<int> items(std::size_t{kRows} * 7);
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = static_cast<int>(i);
  for (const bool fortran : {false, true}) {
    const auto records = opened(npy("<i4", "(30011, 7)", stored(items), fortran));
    int row = 0;
    for (; records->next(); ++row) {
      ASSERT_EQ(records->expected_lines(), kRows);
      for (int j = 0; j < 7; ++j) {
        ASSERT_EQ(records->fields().at(j).number, fortran ? j * kRows + row : row * 7 + j);
      }
    }
    EXPECT_EQ(row, kRows);
  }
  EXPECT_EQ(read(npy("|S1", "(2, 3)", "abcdef", true)), "1: 'a','c','e' | 2: 'b','d','f'");
}

TEST(Npy, StringsBecomeValidUtf8) {
  EXPECT_EQ(read(npy("|S3", "(3,)", "\xC3\xA9\0\xE9t\xE9\0\0\0"s)),
            "1: 'é' | 2: '\\xe9t\\xe9' | 3: ");
  EXPECT_EQ(read(npy(">U2", "(2,)", "\0\0\x03\xB1\0\0\0\0\0\x01\xF6\0\0\0\xD8\0"s)),
            "1: 'α' | 2: '\U0001F600\uFFFD'");
}

TEST(Npy, DatesAreIsoText) {
  const auto date = [](const std::string& unit, Index count) {
    return read(npy("<M8[" + unit + ']', "(1,)", stored<Index>({count})));
  };
  EXPECT_EQ(date("D", 19782), "1: '2024-02-29'");
  EXPECT_EQ(date("ns", -500'000'000), "1: '1969-12-31T23:59:59.5'");
  EXPECT_EQ(date("15m", 5), "1: '1970-01-01T01:15:00'");
  EXPECT_EQ(date("M", -1), "1: '1969-12-01'");
  EXPECT_EQ(date("Y", 54), "1: '2024-01-01'");
  EXPECT_EQ(date("s", INT64_MIN), "1: ");
  for (const char* unit : {"Y", "W", "9D", "s"}) {
    EXPECT_THAT(date(unit, INT64_MAX), HasSubstr("row 1: 9223372036854775807 of type"));
  }
}

TEST(Npy, FieldsWithPaddingTitlesAndEscapes) {
  const std::string file =
      npy(R"([('a', '|u1'), ('', '|V2'), (('Title', "b'\xb5"), '>i2'), ('c', '|S1', (1,))])",
          "(1,)", "\x07??\x01\x02z");
  EXPECT_EQ(read(file), "0: 'a','b'µ','c' | 1: 7,258,'z'");
  EXPECT_EQ(opened(file)->form().header, Form::Header::present);
  EXPECT_EQ(opened(npy("|u1", "(1,)", "a"))->form().header, Form::Header::absent);
}

TEST(Npy, AHeaderIsAPythonLiteral) {
  EXPECT_EQ(read(npy(R"([('\u03b1\U0001f600\\\'\t', '|u1')])", "(1,)", "\1")),
            "0: 'α\U0001F600\\'\t' | 1: 1");
  for (const std::string& header : {std::string(60'000, '['), "{'descr': '|u1"s, "{}"s, ""s}) {
    EXPECT_THAT(read(with_header(header, "")), HasSubstr("header cannot be read"));
  }
  for (const char* unquoted : {"[(\xDEs', '|u1')]", "[(('Title', 7), '|u1')]"}) {
    EXPECT_THAT(read(npy(unquoted, "(1,)", "\1")), HasSubstr("header cannot be read"));
  }
}

TEST(Npy, EachVersionAndPython2) {
  const auto header = [](const std::string& name) {
    return "{'shape':(1L,),'fortran_order':False,'descr':[(u'" + name + "','|u1')]}";
  };
  EXPECT_EQ(read(with_header(header("\xB5"), "\1", 2)), "0: 'µ' | 1: 1");
  EXPECT_EQ(read(with_header(header("α"), "\1", 3)), "0: 'α' | 1: 1");
  EXPECT_THAT(read(with_header(header("a"), "\1", 4)), HasSubstr("4 as its format's version"));
}

TEST(Npy, WhatIsNoTableIsRefusedWithALineThatMendsIt) {
  EXPECT_THAT(read(npy("|O", "(2,)", "")), AllOf(HasSubstr("pickled"), HasSubstr("astype(float)")));
  EXPECT_THAT(read(npy("<c16", "(2,)", "")), HasSubstr("[a.real, a.imag]"));
  EXPECT_THAT(read(npy("<f16", "(2,)", "")), HasSubstr("astype(float)"));
  EXPECT_THAT(read(npy("<m8[s]", "(2,)", "")), HasSubstr("timedelta64(1, 's')"));
  EXPECT_THAT(read(npy("<f8", "()", "")), HasSubstr("a single value"));
  EXPECT_THAT(read(npy("<f8", "(3, 0)", "")), HasSubstr("(3, 0), and holds no values"));
  EXPECT_THAT(read(npy("<f8", "(2, 2, 2)", "")), HasSubstr("a.reshape(len(a), -1)"));
  EXPECT_THAT(read(npy("[('a', '|u1')]", "(2, 2)", "")), HasSubstr("a.ravel()"));
  for (const char* type : {"[('p', '<f8', (3,))]", "[('p', [('x]', '<f8')])]"}) {
    EXPECT_THAT(read(npy(type, "(2,)", "")), HasSubstr("field \"p\", holds several values"));
  }
}

TEST(Npy, AHeaderThatPromisesTooMuch) {
  for (const bool fortran : {false, true}) {
    EXPECT_THAT(read(npy("<f8", "(100000000, 1000000)", std::string(20, 'a'), fortran)),
                HasSubstr("promises the shape (100000000, 1000000), and it ends after 2 items"));
  }
  EXPECT_THAT(read(npy("<f8", "(4611686018427387904, 4)", "")), HasSubstr("100,000,000 rows"));
  EXPECT_THAT(read(npy("<f8", "(4, 4611686018427387904)", "")), HasSubstr("1,000,000 columns"));
  EXPECT_THAT(read(npy("<U60000000", "(4,)", "")), HasSubstr("64.0 MB"));
  EXPECT_THAT(read("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s), HasSubstr("claims 4294967295 bytes"));
  for (const char* shape : {"(-1,)", "(99999999999999999999,)", "(2 2)", "(2.0,)", "2"}) {
    EXPECT_THAT(read(npy("|u1", shape, "ab")), HasSubstr("header cannot be read"));
  }

  const auto records = opened(npy("|u1", "(100000000,)", std::string(1'000'000, 'a')));
  records->next();
  EXPECT_LE(records->expected_lines(), 1'000'000);
}

TEST(Npy, EveryCutAndASecondArrayAreRefused) {
  const std::string file = npy("<i2", "(2, 2)", "aabbccdd");
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT(read(file.substr(0, size)), HasSubstr("Copy it again")) << size;
  }
  EXPECT_THAT(read(file + file), HasSubstr("goes on after its array"));
}

class Npz : public ::testing::Test {
 protected:
  const std::string x = npy("|u1", "(2, 2)", "\1\2\3\4");
  const std::string y = npy("|S1", "(2,)", "ab");
  const std::string x_lines = "1: 1,2 | 2: 3,4";
  const std::string y_lines = "1: 'a' | 2: 'b'";
};

TEST_F(Npz, TheDataIsNamedOrElseTheOnlyMatrix) {
  const std::string file = zipped({{"X.npy", x}, {"meta.npy", npy("|O", "()", "?")}, {"y.npy", y}});
  EXPECT_EQ(read(file), x_lines);
  EXPECT_THAT(notes_on(file), ElementsAre(HasSubstr("\"X\" is its only 2-D array")));
  EXPECT_EQ(read(file, {.sheet = "Y"}), y_lines);
  EXPECT_EQ(read(file, {.sheet = "3"}), y_lines);
  EXPECT_THAT(read(file, {.sheet = "mtea"}), HasSubstr("Did you mean meta?"));
  EXPECT_THAT(read(file, {.sheet = "4"}), HasSubstr("has no array \"4\""));
  EXPECT_THAT(read(zipped({{"a.npy", x}, {"b.npy", x}})),
              AllOf(HasSubstr("\"a\" (2, 2), \"b\" (2, 2)"), HasSubstr("--sheet")));
  EXPECT_THAT(notes_on(zipped({{"a.npy", y}})), IsEmpty());
  EXPECT_THAT(read(zipped({{"a.npy", x}}), {.sheet = "b"}), HasSubstr("has no array"));
}

TEST_F(Npz, LabelsAreFoundBesideTheData) {
  const std::string one_hot = npy("|u1", "(2, 2)", "\0\1\1\0"s);
  for (const char* sheet : {"", "X", "1", "absent"}) {
    const FormOptions labels = {.sheet = sheet, .text_alone = true};
    EXPECT_EQ(read(zipped({{"X.npy", x}, {"y.npy", y}}), labels), y_lines);
    EXPECT_EQ(read(zipped({{"X.npy", x}, {"Y.npy", one_hot}}), labels), "1: 0,1 | 2: 1,0");
    EXPECT_EQ(read(zipped({{"y.npy", y}}), labels), y_lines);
    EXPECT_THAT(read(zipped({{"X.npy", x}, {"y.npy", y}, {"z.npy", y}}), labels),
                HasSubstr("several arrays"));
  }
  EXPECT_EQ(read(zipped({{"Y.npy", one_hot}, {"id.npy", y}}), {.sheet = "Y", .text_alone = true}),
            "1: 0,1 | 2: 1,0");
}

TEST_F(Npz, DamageIsFound) {
  std::string file = zipped({{"X.npy", x}});
  EXPECT_THAT(read(file.substr(0, file.size() - 9)), HasSubstr("its list of files is cut off"));
  file[file.find(x) + x.size() - 1] ^= 1;
  EXPECT_THAT(read(file), HasSubstr("CRC"));
}

TEST(Zip, OtherArchivesAreRefusedWithTheRemedy) {
  EXPECT_THAT(read(zipped({{"iris.data", "1"}, {"__MACOSX/._iris.data", "?"}})),
              AllOf(HasSubstr("of \"iris.data\", and"), HasSubstr("unzip, and give that file")));
  EXPECT_THAT(read(zipped({{"a.csv", "1"}, {"b.npy", "1"}})), HasSubstr("the file that holds"));
  EXPECT_THAT(read(zipped({{"mimetype", "?"}, {"content.xml", "?"}})), HasSubstr(".ods"));
  EXPECT_THAT(read(zipped({{"xl/workbook.bin", "?"}})), HasSubstr(".xlsb"));
  EXPECT_THAT(
      read(zipped(
          {{"data.npy", "?"}, {"format.npy", "?"}, {"indptr.npy", "?"}, {"shape.npy", "?"}})),
      HasSubstr("toarray()"));
  EXPECT_THAT(read("PK\5\6"s + std::string(18, '\0')), HasSubstr("without files"));
}

struct Tab {
  std::string name;
  std::string rows;
  std::string state = "visible";
  std::string type = "worksheet";
  std::string columns = {};
};

Entries parts_of(const std::vector<Tab>& tabs, const std::string& properties = {}) {
  Entries parts;
  std::string sheets;
  std::string links;
  for (const Tab& tab : tabs) {
    const std::size_t id = tabs.size() - parts.size();  // so that no name gives the order away
    sheets += fmt::format("<sheet name='{}' state='{}' r:id='i{}'/>", tab.name, tab.state, id);
    links +=
        fmt::format("<Relationship Id='i{0}' Type='a/{1}' Target='sheet{0}.xml'/>", id, tab.type);
    parts[fmt::format("xl/sheet{}.xml", id)] = fmt::format(
        "<worksheet><dimension ref='A1'/><cols>{}</cols><sheetData>{}</sheetData></worksheet>",
        tab.columns, tab.rows);
  }
  parts["xl/workbook.xml"] =
      fmt::format("<workbook>{}<sheets>{}</sheets></workbook>", properties, sheets);
  parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>";
  return parts;
}

std::string row_of(const std::string& cells) {
  return "<row>" + cells + "</row>";
}
std::string number(int value) {
  return fmt::format("<c><v>{}</v></c>", value);
}
std::string xlsx(const std::string& rows) {
  return zipped(parts_of({{"S", rows}}));
}

TEST(Xlsx, PrefixesLinksAndNamesAsInstrumentsWriteThem) {
  const std::string strict = "http://purl.oclc.org/ooxml/officeDocument/relationships/";
  const auto links = [](const std::string& list) {
    return "<p:Relationships>" + list + "</p:Relationships>";
  };
  const auto link = [&](const char* id, const char* type, const char* target) {
    return fmt::format("<p:Relationship Id='{}' Type='{}{}' Target='{}'/>", id, strict, type,
                       target);
  };
  for (const char* target : {"/data/s.xml", "../data/s.xml", "./..\\Data\\S.xml"}) {
    EXPECT_EQ(
        read(zipped(
            {{"_rels/.rels", links(link("a", "officeDocument", "/book/b.xml"))},
             {"book/b.xml", "\xEF\xBB\xBF<x:workbook><x:sheet name='S' n:id='b'/></x:workbook>"},
             {"book\\_rels\\b.xml.rels",
              links(link("b", "worksheet", target) + link("c", "sharedStrings", "t.xml") +
                    link("d", "styles", "absent.xml"))},
             {"book/T.xml", "<x:sst><x:si><x:t>Ct</x:t></x:si></x:sst>"},
             {"data/s.xml",
              "<x:worksheet><x:sheetData><x:row xmlns:r='urn:r'>\n <x:c t='s'>\n <x:v>0</x:v>\n"
              "</x:c><x:c s='4'><x:v>2.5E1</x:v></x:c></x:row></x:sheetData></x:worksheet>"}})),
        "1: 'Ct',25");
  }
}

TEST(Xlsx, TextsWithRunsAndEscapes) {
  const std::string runs =
      "<r><rPr><b/></rPr><t>a </t></r>\n<r><t>&lt;b</t></r><rPh><t>no</t></rPh>";
  Entries parts =
      parts_of({{"S", row_of("<c t='s'><v>1</v></c><c t='s'><v>0</v></c><c t='s'><v>2</v></c>"
                             "<c t='inlineStr'><is>" +
                             runs + "</is></c>")}});
  parts["xl/sharedStrings.xml"] =
      "<sst uniqueCount='99999999999'><si/><si>" + runs +
      "</si><si><t>_x0041__x005F_x0041__xD83D__xDE00__xZ_</t></si></sst>";
  EXPECT_EQ(read(zipped(parts)), "1: 'a <b',,'A_x0041_\U0001F600_xZ_','a <b'");
}

TEST(Xlsx, EachTypeOfCell) {
  EXPECT_EQ(read(xlsx(row_of(
                "<c t='b'><v>1</v></c><c t='b'><v>0</v></c><c t='e'><f>1/0</f><v>#DIV/0!</v></c>"
                "<c t='str'><f>A1</f><v/></c><c><f t='shared' si='0'/><v>0</v></c>"
                "<c t='d'><v>2024-03-01</v></c><c t='n'><v>1,5</v></c>"))),
            "1: 1'TRUE',0'FALSE','#DIV/0!',,0,'2024-03-01','1,5'");
}

TEST(Xlsx, GapsStayAndStyledCellsAddNothing) {
  EXPECT_EQ(
      read(xlsx("<row r='3'><c r='C3'><v>1</v></c><c/><c><v>2</v></c><c r='XFD3' s='1'/></row>"
                "<row><c r='B4'><v>4</v></c><c r='A4'><v>3</v></c></row><row r='6'><c s='1'/></row>"
                "<row><c r='A900'><v>5</v></c></row><row r='1048576'><c s='1'/></row>")),
      "1: | 3: ,,1,,2 | 4: 3,4 | 5: | 900: 5");
  const auto records = opened(xlsx(row_of("<c r='AB1'><v>7</v></c>")));
  records->next();
  EXPECT_EQ(records->fields().size(), 28);
}

TEST(Xlsx, FormulasThatWereNeverCalculatedAreRefused) {
  for (const char* cell :
       {"<c><f>1+1</f></c>", "<c><f>1+1</f><v/></c>", "<c t='str'><f>1+1</f></c>"}) {
    EXPECT_THAT(read(xlsx(row_of(number(1) + cell))),
                AllOf(HasSubstr("f, sheet \"S\", cell B1"), HasSubstr("Open it in a spreadsheet")));
  }
  const auto awaiting = [](const std::string& cells) {
    return zipped(parts_of({{"S", row_of(cells)}}, "<calcPr fullCalcOnLoad='1'/>"));
  };
  const std::string zero = "<c><f>1+1</f><v>0</v></c>";
  EXPECT_THAT(read(awaiting(number(1) + zero)), HasSubstr("B1: the formula was never calculated"));
  EXPECT_THAT(notes_on(awaiting("<c><f>1+1</f><v>2</v></c>" + zero)),
              ElementsAre(HasSubstr("cell B1")));
  EXPECT_EQ(read(awaiting(number(0))), "1: 0");
}

std::string in_format(int id, const std::string& code, const char* value,
                      const char* properties = "") {
  Entries parts =
      parts_of({{"S", row_of(fmt::format("<c s='1'><v>{}</v></c>", value))}}, properties);
  parts["xl/styles.xml"] = fmt::format(
      "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='{}'/></numFmts>"
      "<cellStyleXfs><xf numFmtId='14'/><xf numFmtId='14'/></cellStyleXfs><cellXfs><xf/><xf "
      "numFmtId='{}'/></cellXfs>"
      "<dxfs><dxf><numFmt numFmtId='164' formatCode='yy'/></dxf></dxfs></styleSheet>",
      code, id);
  return read(zipped(parts)).substr(3);
}

TEST(Xlsx, OnlyTheStyleMakesADate) {
  EXPECT_EQ(in_format(16, "", "45352"), "'2024-03-01'");
  EXPECT_EQ(in_format(14, "", "43890", "<workbookPr date1904='true'/><x15:workbookPr/>"),
            "'2024-03-01'");
  EXPECT_EQ(in_format(22, "", "45352.520833333336"), "'2024-03-01T12:30:00'");
  EXPECT_EQ(in_format(14, "", "59"), "'1900-02-28'");
  EXPECT_EQ(in_format(14, "", "61"), "'1900-03-01'");
  EXPECT_EQ(in_format(20, "", "0.75"), "'18:00:00'");
  EXPECT_EQ(in_format(164, "[h]:mm", "1.5"), "'36:00:00'");
  EXPECT_EQ(in_format(14, "", "1e300"), "1e+300");
  EXPECT_EQ(in_format(10, "", "0.5"), "0.5");
  for (const char* code : {"[$-409]d\\-mmm;@", "YYYY\"0\"MM", "mm:ss.00"}) {
    EXPECT_EQ(in_format(164, code, "45352"), "'2024-03-01'") << code;
  }
  for (const char* code : {"General", "0.00E+00", "[Red]0;d", "\"day \"0", "\\d0", "_d0", "0.0 mm",
                           "[$USD] #", "@", "[", "\\"}) {
    EXPECT_EQ(in_format(164, code, "45352"), "45352") << code;
  }
}

TEST(Xlsx, OneOfSeveralSheetsIsNeverChosenSilently) {
  const Tab hidden = {"Raw", row_of(number(1)), "veryHidden"};
  const Tab chart = {"Chart", "", "visible", "chartsheet"};
  const Tab empty = {"Empty", row_of("<c s='1'/>")};
  const Tab results = {"Results", row_of(number(2))};
  const std::string one = zipped(parts_of({hidden, chart, empty, results}));
  EXPECT_EQ(read(one), "1: 2");
  EXPECT_THAT(notes_on(one), ElementsAre(HasSubstr("\"Raw\" (hidden), \"Results\"")));
  EXPECT_THAT(notes_on(zipped(parts_of({empty, results}))), IsEmpty());
  EXPECT_EQ(read(one, {.sheet = "raw"}), "1: 1");
  EXPECT_THAT(notes_on(one, {.sheet = "4"}), ElementsAre(HasSubstr("hidden sheets count")));
  EXPECT_THAT(read(one, {.sheet = "Chart"}), HasSubstr("is a chart"));
  EXPECT_THAT(read(one, {.sheet = "3"}), HasSubstr("\"Empty\" is empty"));
  EXPECT_THAT(read(one, {.sheet = "Result"}), HasSubstr("Did you mean Results?"));
  for (const char* sheet : {"Plate", "3"}) {
    EXPECT_EQ(read(one, {.sheet = sheet, .text_alone = true}), "1: 2");
  }

  const std::string two = zipped(parts_of({{"2", row_of(number(3))}, results}));
  EXPECT_THAT(read(two), AllOf(HasSubstr("\"2\", \"Results\""), HasSubstr("--sheet")));
  EXPECT_EQ(read(two, {.sheet = "2"}), "1: 3");
  EXPECT_THAT(read(zipped(parts_of({hidden, empty}))), HasSubstr("hidden sheets alone"));
  EXPECT_THAT(read(zipped(parts_of({empty}))), HasSubstr("no sheet that holds values"));
}

TEST(Xlsx, HiddenCellsAreReadAloud) {
  Tab tab = {"S", row_of(number(1) + number(2)) + "<row hidden='1'>" + number(3) + "</row>"};
  tab.columns = "<col min='2' max='2' hidden='true'/>";
  EXPECT_EQ(read(zipped(parts_of({tab}))), "1: 1,2 | 2: 3");
  EXPECT_THAT(notes_on(zipped(parts_of({tab}))),
              ElementsAre(HasSubstr("columns are read like the others. The first is B"),
                          HasSubstr("rows are read like the others. The first is 2")));
  tab.rows = row_of(number(1));
  tab.columns = "<col min='2' max='99999' hidden='1'/><col min='9' max='1' hidden='1'/>";
  EXPECT_THAT(notes_on(zipped(parts_of({tab}))), IsEmpty());
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Xlsx, DamageIsRefused) {
  const std::string a1 = "<c r='A1'><v>1</v></c>";
  for (const auto& [rows, fault] : std::vector<std::pair<std::string, std::string>>{
           {row_of(a1 + a1), "A1 comes twice"},
           {row_of(a1) + row_of(a1), "row 1 comes after row 1"},
           {row_of(a1 + "<c r='B2'/>"), "row 1 holds the cell \"B2\""},
           {row_of("<c r='A99999999999'><v>1</v></c>"), "names no row"},
           {row_of("<c r='ZZZZZ1'><v>1</v></c>"), "1,000,000 columns"},
           {row_of("<c t='s'><v>0</v></c>"), "which does not exist"},
           {a1, "outside the rows"},
           {row_of(row_of(a1)), "inside another"},
           {row_of(a1) + "<row>", "mismatched tag"},
           {repeated("<a>", 200), "nested too deeply"},
           {"<row r='" + std::string(5'000'000, '1') + "'/>", "a tag is longer"}}) {
    EXPECT_THAT(read(xlsx(rows)), HasSubstr(fault));
  }

  Entries parts = parts_of({{"S", row_of(a1)}});
  std::string& sheet = parts["xl/sheet1.xml"];
  sheet.resize(sheet.find("</sheetData>"));
  EXPECT_THAT(read(zipped(parts)), HasSubstr("its XML cannot be read"));
  sheet.insert(0, "<!DOCTYPE worksheet [<!ENTITY a 'b'>]>");
  EXPECT_THAT(read(zipped(parts)), HasSubstr("DOCTYPE"));
  parts.erase("xl/sheet1.xml");
  EXPECT_THAT(read(zipped(parts)), HasSubstr("lacks \"xl/sheet1.xml\""));
}

TEST(Xlsx, ASharedTextGivenOverAndOverCountsAsExpansion) {
  Entries parts = parts_of({{"S", repeated(row_of("<c t='s'><v>0</v></c>"), 2000)}});
  parts["xl/sharedStrings.xml"] = "<sst><si><t>" + std::string(50'000, 'a') + "</t></si></sst>";
  const auto records = opened(zipped(parts));
  EXPECT_THAT(testing::refusal([&] {
                while (records->next()) continue;
              }),
              HasSubstr("expands to more than 250 times"));
}

}  // namespace
}  // namespace latentsweep::host
