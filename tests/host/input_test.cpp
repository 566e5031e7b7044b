#include "host/input/screening/account.hpp"
#include "host/text/files.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal;
using Header = ReadSettings::Header;
using Missing = ReadSettings::Missing;

struct Read : Input, Account {};

// The setting `labels` is that file's text.
Read read(const std::string& text, ReadSettings settings = {}, bool can_model = false) {
  const testing::TemporaryFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder / "");
  const std::shared_ptr<void> back(nullptr, [&](void*) { std::filesystem::current_path(before); });
  settings.data = {"f.csv"};
  write_file(folder / "f.csv", text);
  if (settings.labels) {
    write_file(folder / "k.csv", *settings.labels);
    settings.labels = "k.csv";
  }
  const Input input = read_input(settings, {.models_missing_cells = can_model});
  return {input, account_of(input, settings)};
}

std::vector<std::string> row_labels(const Data& table) {
  std::vector<std::string> labels;
  labels.reserve(table.labels.classes.size());
  for (const std::int32_t item : table.labels.classes)
    labels.push_back(table.labels.names.at(item));
  return labels;
}

TEST(Csv, ReadsQuotesAMarkAndAnyLineEnding) {
  const Read input = read("\xEF\xBB\xBF\"a,\"\"1\"\"\", b ,k\r\n\"+1.5\", -2e3 ,\"x\ny\"\r\r3,.5,z",
                          {.label = "k"});
  EXPECT_THAT(input.table.columns, ElementsAre("a,\"1\"", "b"));
  EXPECT_THAT(input.table.values, ElementsAre(1.5, -2000, 3, 0.5));
  EXPECT_THAT(input.table.labels.names, ElementsAre("x\ny", "z"));
}

TEST(Csv, LabelsStayText) {
  const Data table = read("k,a\n1,0\n1.0,0\n01,0\n1,0\n", {.label = "1"}).table;
  EXPECT_THAT(table.labels.names, ElementsAre("1", "1.0", "01"));
  EXPECT_THAT(table.labels.classes, ElementsAre(0, 1, 2, 0));
  EXPECT_THAT(table.columns, ElementsAre("a"));
}

TEST(Csv, AColumnIsANameBeforeItIsAPosition) {
  EXPECT_THAT(read("a,b,1\n5,6,7\n", {.label = "1"}).table.labels.names, ElementsAre("7"));
  EXPECT_THAT(read("a,b,c\n5,6,7\n", {.columns = {"c", "1"}}).table.values, ElementsAre(7, 5));
}

TEST(Csv, SaysWhatItLeavesOut) {
  const Read input = read(",a,who,b,c,\n0,1,Ann,2,3,\n1,NA,Bo,2,3,\n2,4,,5,,\n",
                          {.drop = {"c"}, .missing = Missing::drop});
  EXPECT_THAT(input.table.values, ElementsAre(1, 2, 4, 5));
  EXPECT_EQ(input.description,
            "Read f.csv: 2 rows of 2 features. Left out: 1 row with missing cells; column 1 (row "
            "names); column \"c\" (--drop); column \"who\" (text).");
}

TEST(Csv, AHeaderMayCountTheColumns) {
  EXPECT_EQ(read("0,1,2\n5,6,7\n").table.rows, 1);
  EXPECT_EQ(read(",0,1\n0,6,7\n").table.rows, 1);
}

TEST(Csv, AClassMayBeCalledLikeASummary) {
  EXPECT_EQ(read("k,a\naverage,1\ngood,2\naverage,3\n", {.label = "k"}).table.rows, 3);
  EXPECT_EQ(read("k,a\nSum,1\nb,2\nc,3\nd,4\ne,5\n").table.rows, 5);
}

TEST(Csv, MissingCellsReachAStudyThatModelsThem) {
  const std::string text = "a,b,k\n1,NA,x\n2,3,\n4,5,y\n";
  const Read input = read(text, {.label = "k", .missing = Missing::model}, true);
  EXPECT_THAT(input.table.values, ElementsAre(1, ::testing::IsNan(), 4, 5));
  EXPECT_THAT(input.description, HasSubstr("1 missing cell. Left out: 1 row with a missing label"));
  EXPECT_THAT(refusal([&] { read(text, {}, true); }), HasSubstr("--missing model"));
  EXPECT_THAT(refusal([&] { read(text); }), HasSubstr("Use --missing drop"));
}

TEST(Csv, LabelsMayComeFromAFile) {
  using Names = std::vector<std::string>;
  for (const auto& [text, labels] : std::map<std::string, Names>{
           {"cell type\nT cell\nB cell\nT cell\n", {"T cell", "B cell", "T cell"}},
           {"32 ICM\n16\n32 ICM\n", {"32 ICM", "16", "32 ICM"}},
           {"7\n1.0\n1\n", {"7", "1.0", "1"}},
           {",k\n0,x\n1,y\n2,x\n", {"x", "y", "x"}},
           {"\"x\"\n\"1\" \"B\"\n\"2\" \"T\"\n\"3\" \"B\"\n", {"B", "T", "B"}},
           {"0 1 0\n1 0 0\n0 1 0\n", {"2", "1", "2"}},
           {"p,q\nFalse,True\nTrue,False\nTrue,False\n", {"q", "p", "p"}}}) {
    EXPECT_EQ(row_labels(read("a\n1\n2\n3\n", {.labels = text}).table), labels) << text;
  }
}

// The header is a, b wherever there is one.
TEST(Csv, OddButClearFilesAreRead) {
  struct Case {
    std::string text;
    std::vector<double> values = {1.5, 2, 3, 4.25};
    ReadSettings settings = {};
  };
  for (const Case& odd : std::vector<Case>{
           {"a;b\n1,5;2\n3;4,25\n"},
           {"1,5;2\n3;4,25\n"},
           {"1,5 2\n3 4,25\n"},
           {"a\tb\n1,5\t2\n3\t4,25\n"},
           {"a,b\n\"1,5\",2\n3,\"4,25\"\n"},
           {"sep=:\na:b\n1.5:2\n3:4.25\n"},
           {"a|b\r\r\n1.5|2\r\r\n3|4.25\r\r\n"},
           {"'a','b'\n1.5D+00,200%\n$3,4.25 €\n"},
           {"a\t\tb\n1.5\t2\n3\t\t\t4.25\n"},
           {"# made by \"hand, today\n# a,b\n1.5,2\n# later\n3,4.25\n"},
           {"# a b\n1.5 2\n3 4.25\n"},
           {"Plate 7, run 2\n\na,b\n1.5,2\n3,4.25\n\nSource: our lab\n"},
           {"Plate 7,,\n,,\na,b,\n1.5,2,\n,,\n3,4.25,\nExported today,,\n"},
           {"Two columns\n\na b\n1.5 2\n3 4.25\n"},
           {"Results\na,b\n1.5,2\n3,4.25\n"},
           {",Results,\n,a,b\n,1.5,2\n,3,4.25\n"},
           {"a,b\n(mm),(kg)\n1.5,2\na,b\n3,4.25\n"},
           {"k,a,b\n#1,1.5,2\n#2,3,4.25\n"},
           {"\"a\" \"b\"\n\"7\" 1.5 2\n\"3\" 3 4.25\n"},
           {"k,a,b\n\"say \\\"x, y\\\"\",1.5,2\n\"big\" one,3,4.25\n"},
           {"Sample ID,a,visit_date,b,when\n7,1.5,20240131,2,1/2/24\n5,3,20240201,4.25,2/2/24\n"},
           {"Title\n\n,s,t\na,1.5,3\nb,2,4.25\n", {1.5, 2, 3, 4.25}, {.transpose = true}},
           {"!Sample_taxid\t9\t9\n!table_begin\nID_REF\ts\tt\na\t1.5\t3\nb\t2\t4.25\n!table_end\n",
            {1.5, 2, 3, 4.25},
            {.transpose = true}},
           {"Gene,Symbol,Length,s,t\na,P1,90,1.5,3\nb,Q,70,2,4.25\n",
            {1.5, 2, 3, 4.25},
            {.transpose = true}},
           {"Run 3 of 12\n1.5 3 5 7\n2 4.25 6 8\n",
            {1.5, 2, 3, 4.25, 5, 6, 7, 8},
            {.transpose = true, .header = Header::no, .skip = 1}},
           {"\"the\" \"of\" \"to\"\na 1.5 3 5\nb 2 4.25 6\n",
            {1.5, 2, 3, 4.25, 5, 6},
            {.transpose = true}},
           {"\"x\"|\"1,234\"|\"p,q\"\n\"y\"|\"1,234,567\"|\"r\"\n",
            {1234, 1234567},
            {.header = Header::no}},
           {"well 0,227,243\nwell 1,818,972\nwell 2,845,588\nwell 3,734,217\n",
            {227, 243, 818, 972, 845, 588, 734, 217}},
           {"\"s 1\" B 3,2 308,45\n\"s 2\" B 6,6 204,29\n", {3.2, 308.45, 6.6, 204.29}},
           {"0,1,2\n3,1,0\n0,1,2\n", {3, 1, 0, 0, 1, 2}, {.header = Header::yes}},
           {"0,1\n1,1\n2,0\n3,1\n", {1, 1, 2, 0, 3, 1}, {.header = Header::yes}},
           {"x,y\na,b\n1.5,2\n3,4.25\n", {1.5, 2, 3, 4.25}, {.skip = 1}},
           {"a;b\n1.234,5;−2\n1 000 000;1.000\n", {1234.5, -2, 1e6, 1000}},
           {"a\tb\n1,234.5\t1'000\n12,34,567\t1,000\n", {1234.5, 1000, 1234567, 1000}},
           {"a;b\n1,234;2\n3;4,125\n", {1.234, 2, 3, 4.125}},
           {"a\tb\n1,234\t2\n3\t4\n", {1234, 2, 3, 4}, {.decimal = "point"}},
           {"a\n1,5\n2\n", {1.5, 2}, {.decimal = "comma"}},
           {"a,b\n1,Undetermined\n2,undetermined\n", {1, 40, 2, 40}, {.undetected = "40"}},
           {"1.5,2.5\n1,2\n3,4\n", {1, 2, 3, 4}, {.header = Header::yes}}}) {
    std::vector<double> values;
    EXPECT_EQ(refusal([&] {
                const Data table = read(odd.text, odd.settings).table;
                values = table.values;
                if (odd.text.find('a') != std::string::npos) {
                  EXPECT_EQ(table.columns[0], "a") << odd.text;
                }
              }),
              "(it was accepted)")
        << odd.text;
    EXPECT_EQ(values, odd.values) << odd.text;
  }
}

// The first rows suggest one reading, and the last shows another.
TEST(Csv, ALateCellMaySettleTheReading) {
  std::string rows = "a\tb\tc\n";
  for (int row = 0; row < 3000; ++row) rows += "1\t2\t\n";
  const Data table = read(rows + "0,5\t1.000\t7\n", {.missing = Missing::model}, true).table;
  ASSERT_EQ(table.values.size(), 9003);
  EXPECT_THAT(std::vector(table.values.end() - 3, table.values.end()), ElementsAre(0.5, 1000, 7));
}

TEST(Csv, NamesMatchWhateverTheirCase) {
  const ReadSettings settings = {.label = "größe", .columns = {"B", "a"}};
  EXPECT_THAT(read("\" A \",b,B,GRÖßE\n1,2,3,x\n", settings).table.values, ElementsAre(3, 1));
}

TEST(Csv, IdsNameTheRows) {
  EXPECT_THAT(read("who,a\nAnn,1\nBo,2\n").table.row_names, ElementsAre("Ann", "Bo"));
  EXPECT_THAT(read("id,a\n17,1\n4,2\n").table.row_names, ElementsAre("17", "4"));
  EXPECT_THAT(read("Id2,BID,NO\n1,2,5\n2,3,1\n3,4,2\n").table.columns,
              ElementsAre("Id2", "BID", "NO"));
}

TEST(Csv, ASecondFileIsJoinedByItsNames) {
  for (const auto& [data, labels] : std::map<std::string, std::string>{
           {"id,a\n1,5\n2,7\n", "id,k\n2,x\n1,y\n"}, {",a\nr,1\ns,2\n", ",k\nt,z\ns,x\nr,y\n"}}) {
    const engine::Labels seen = read(data, {.labels = labels}).table.labels;
    EXPECT_THAT(seen.names, ElementsAre("y", "x"));
    EXPECT_THAT(seen.classes, ElementsAre(0, 1));
  }
  EXPECT_THAT(read(",a\nr,1\ns,2\n", {.labels = ",k\nt,x\nr,y\n"}).doubts,
              ElementsAre(::testing::Field(&Doubt::check, Check::order)));
}

TEST(Csv, TextThatMayBeNumbersGetsAWarning) {
  EXPECT_THAT(read("a,b\n.5,<0.1\n.7,<0.2\n").Account::warnings,
              ElementsAre(HasSubstr("\"b\" is left out as text")));
  EXPECT_THAT(read("a,b\n.5,1.5\n.7,2\n").Account::warnings, ::testing::IsEmpty());
}

TEST(Csv, BadFilesAreExplained) {
  struct Case {
    std::string text, message;
    ReadSettings settings = {};
  };
  for (const Case& bad : std::vector<Case>{
           {"", "f.csv is empty."},
           {"\n \n", "f.csv is empty."},
           {"a,b\n", "has a header and no rows."},
           {"# nothing\n", "has only titles and comments"},
           {"a\tb\n1,234\t2\n5\t6\n", "\"1,234\" may be 1234 or 1.234.\n  Use --decimal"},
           {"a;b\n1.234;2\n5;6\n", "\"1.234\" may be 1234 or 1.234."},
           {"a\tb\n1.234\t2\n987\t6\n", "it may group thousands"},
           {"a\tb\n1.5\t2\n2.5\t3\n3,5\t6\n", "line 4, column \"a\": \"3,5\" is not a number like"},
           {"a,b\n1,5,2,5\n3,5,4,5\n", "line 2: the row has 4 fields, and line 1 has 2."},
           {"a,b\n1,2\n3,4\n\nx,y,z\n1,2,3\n4,5,6\n7,8,9\n",
            "a row of numbers stands above the table"},
           {"a,b\n1,2\n\nSecond plate\n3,4\n", "line 4: this is no row of the table"},
           {"x,y\na,b\n1,2\n", "use --skip 1"},
           {"\"Results\"\n\"570\",\"1.5\"\n\"219\",\"4.25\"\n", "use --skip 1"},
           {"First run\n\"72\" \"1.5\" \"2\"\n\"31\" \"3\" \"4.25\"\n", "Use --skip 1"},
           {"Plate 3 of 12\nx y x y\n1.5 2 3 4\n5 6 7 8\n", "Use --skip 1", {.transpose = true}},
           {"Exported 2024-03-01 12:30\n\"s\" \"t\" \"u\" \"v\"\n1.5 2 3 4\n5 6 7 8\n",
            "Use --skip 1",
            {.transpose = true}},
           {"Table 1: cells\nx y x\n1.5 2 3\n5 6 7\n", "Use --skip 1", {.transpose = true}},
           {"k,a\ns1,n.d.\ns2,3\n", "line 2, column \"a\": \"n.d.\" is not a number."},
           {"k,a,b\nx,1,2\nx,3,4\nx", "line 4: the row has 1 field"},
           {"0,1,2\n0,3,1\n2,0,4\n", "--header yes"},
           {"a,b\n1,Undetermined\n", "Use --undetected VALUE"},
           {"a,b\n1,Undetermined\n", "has 1 missing cell", {.undetected = "missing"}},
           {"a\n1,5\n2,5\n7,5\n", "line 2: the row has 2 fields"},
           {"a\tb\nr\t1\t2\nr\t3\t4\n", "line 2: the row has 3 fields"},
           {"a\tb\nr\t1\t2\ns\t3\n", "line 3: the row has 2 fields, and the rows above it have 3."},
           {"a b c\n1 2 3\n4  6\n", "line 3: the row has 2 fields"},
           {"a\tb\n1\t2\n3\t\n", "1 missing cell; the first is at line 3, column \"b\"."},
           {"5 6\n7 x\n", "line 2, column 2: \"x\" is not a number."},
           {"5.5,2.x,1\n3,4,5\n", "may be a sample, or a header"},
           {"-1,<LOD,1.5\n0,2,1\n3,4,2\n", "may be a sample, or a header"},
           {"715,195\n.1,.2\n.3,.4\n.5,.6\n.7,.8\n.9,.1\n", "may be a sample, or a header"},
           {"1,0\n.1,.2\n.3,1.4\n2.5,-.6\n.7,.8\n.9,.1\n", "may be a sample, or a header"},
           {"0,1\n0,0\n1,2\n5,0\n0,5\n1,3\n", "may be a sample, or a header"},
           {"0\n.1\n.2\n.5\n.7\n.3\n", "may be a sample, or a header"},
           {",a,a\n,1,2\n0,.5,.1\n1,.2,.3\n2,.4,.1\n", "may belong to the header"},
           {"name,a\ns,4,25\nt,5,5\n", "line 2: the row has 3 fields"},
           {"k,a\nx,1\ny,2\nMedian,3\nMin,1\n", "the row \"Median\" looks like a summary"},
           {"NA,NA\n1,2\n", "2 missing cells; the first is at line 1"},
           {",400,402\n0,1,2\n", "may be a sample, or a header"},
           {"2019,2020\n1,2\n3,4\n5,6\n7,8\n9,1\n", "may be a sample, or a header"},
           {"c\td\ng\t1\t2\n\nh\t3\tx\n", "line 4 (\"h\"), column 3: \"x\"", {.transpose = true}},
           {"c\td\ng\t1\t2\nh\tNA\t4\n", "at line 3 (\"h\"), column 2.", {.transpose = true}},
           {",c,d\ng,1,2\nTotal,1,2\n", "Use --drop Total", {.transpose = true}},
           {"a\n1\n2\n",
            "3 rows and no header, and the data in f.csv has 2 rows",
            {.labels = "x\ny\nx\n"}},
           {"a\n1\n2\n",
            "1 row below its header, and the data in f.csv has 2 rows",
            {.labels = "kind\nx\n"}},
           {"a\n1\n2\n", "k.csv, line 2: the row marks 2 classes", {.labels = "1 0\n1 1\n"}},
           {"a\n1\n2\n", "\"0.5\" is neither 0 nor 1", {.labels = "1 0\n0.5 0.5\n"}},
           {"a,k\n1,x\n", "has no column \"k\"", {.label = "k", .labels = "j\nx\n"}},
           {"1.5,2,x\n3,4,y\n", "line 1: this may be a sample, or a header that holds numbers"},
           {"NA,2\n3,4\n", "1 missing cell; the first is at line 1, column 1."},
           {"a,b\n1,2\n3", "line 3: the row has 1 field, and line 1 has 2."},
           {"k,a\nx,1\ny,2\nTotal,3\n", "line 4: the row \"Total\" looks like a summary"},
           {"a,k\n1,x\n1,MEAN:\n0,sd\n", "line 3: the row \"MEAN:\"", {.label = "k"}},
           {"a,b\n1,2,3\n", "line 2: the row has 3 fields"},
           {"a,b\n1,\"2\n3,4\n", "line 2, field 2: a quote is never closed."},
           {"a,b\n\"x,1\n\"y\",3\n", "line 2, field 1: a quote is never closed."},
           {"a,b\n\"x\ny\",1\nz,n.d.\n", "line 4, column \"b\": \"n.d.\" is not a number."},
           {"a,b\n1,2\n3,-Inf\n", "line 3, column \"b\": \"-Inf\" is not a finite number."},
           {"a,b\n1,1e999\n", "\"1e999\" is not a finite number."},
           {"a,b\n1,2\n3,NA\n,nan\n", "3 missing cells; the first is at line 3, column \"b\"."},
           {"a\n1\n\n2\n", "1 missing cell; the first is at line 3"},
           {"a,k\n1,x\n2,\n", "1 missing cell; the first is at line 3", {.label = "k"}},
           {"a,b\n1,\n,2\n", "--missing drop leaves none", {.missing = Missing::drop}},
           {"a,kind\n1,x\n", "Did you mean kind?", {.label = "Knid"}},
           {"a,kind\n1,x\n", "Positions run from 1 to 2.", {.drop = {"0"}}},
           {"a,a\n1,2\n", "columns 1 and 2 are both called \"a\".", {.label = "a"}},
           {"a,k\n1,x\n", "line 2, column \"k\": \"x\" is not a number.", {.columns = {"a", "k"}}},
           {"a,k\n1,2\n", "holds the labels", {.label = "2", .columns = {"a", "k"}}}}) {
    EXPECT_THAT(refusal([&] { read(bad.text, bad.settings); }), HasSubstr(bad.message)) << bad.text;
  }
}

}  // namespace
}  // namespace latentsweep::host
