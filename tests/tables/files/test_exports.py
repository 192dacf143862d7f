"""Made-up tables, wrapped as loggers, surveys, statistics offices and spreadsheets wrap them."""

import io
import random

import pytest
import xlsxwriter
from made_up_rows import as_text, lines

from netling.errors import NetlingError

# What stands above, a row of data, what stands below, and the names.
EXPORTS = {
    "campbell": (
        '"TOA5","Roof","CR6","77","Std.9","CPU:roof.CR6","412","Daily"\n"TIMESTAMP","RECORD","Batt_Min","RH"\n'
        '"TS","RN","Volts","%"\n"","","Min","Smp"\n',
        '"{d} 00:00:00",{n},{a},{b}',
        "",
        "TIMESTAMP|RECORD|Batt_Min|RH",
    ),
    "campbell, as wide as its first line": (
        "TOA5,Roof,CR6,77,Std.9,CPU:roof.CR6,412,Daily\nTIMESTAMP,RECORD,A,B,C,D,E,F\nTS,RN,V,V,V,V,V,V\n"
        ",,Min,Min,Min,Min,Min,Min\n",
        "{d},{n},{a},{b},{a},{b},{a},{b}",
        "",
        "TIMESTAMP|RECORD|A|B|C|D|E|F",
    ),
    "qualtrics": (
        "StartDate,Progress,Finished,Q1,Q2\nStart Date,Progress,Finished,Which tree is it?,Would you plant it?\n"
        + ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5))
        + "\n",
        "{d},100,True,{k},{c}",
        "",
        "StartDate|Progress|Finished|Q1|Q2",
    ),
    "survey with answers as a second row": (
        "Respondent,Start,Which tree?,Again?\n,,Response,Response\n",
        "1{n}7,{d},{k},{c}",
        "",
        "Respondent|Start|Which tree?|Again?",
    ),
    "survey of text only": ("Q1,Q2\nWhich tree is it?,Would you plant it?\n", "{k},{c}", "", "Q1|Q2"),
    "text only, with a title and a note": (
        "Trees, 2024\n\ntree,cut,wet\n",
        "{k},{c},{c}",
        "\nSource: us\n",
        "tree|cut|wet",
    ),
    "text only, in groups": ("Inputs,,Output\ntree,cut,wet\n", "{k},{c},{c}", "Source: us,,\n", "tree|cut|wet"),
    "destatis": (
        "Tabelle: 1-01\nSchafe: Land, Stichtag;\nZählung;\n;Bestand\n;Anzahl\n",
        "{d};4{n}",
        '__________\n"Bis 1990: alt\n\nAb 1991: neu."\n© Amt, 2021\nStand: 01.03.2021 / 09:00:00\n',
        "column_1|Bestand",
    ),
    "destatis, in groups": (
        "Tabelle: 1-02\nErnte;;;;\n;Weizen;;Roggen;\n;Fläche;Menge;Fläche;Menge\n;ha;1000 t;ha;1000 t\n",
        "{d};{a};{b};{b};{a}",
        "__________\n© Amt, 2021\n",
        "column_1|Weizen Fläche|Weizen Menge|Roggen Fläche|Roggen Menge",
    ),
    "ons series": (
        '"Title","Output"\n"CDID","ABCD"\n"PreUnit","£"\n"Unit","m"\n"Release date","10-05-2024"\n"Important notes",\n',
        '"1{n:03}","{a}"',
        "",
        "Title|Output",
    ),
    "ons sheet": (
        "Table 1: Trees by area,,,\nThis sheet has one table.,,,\n,,,\nCode,Tree,Height,Girth\n",
        "E0{n},{k},{a},{b}",
        ",,,\nNotes:,,,\n1,Figures are rounded to the nearest ten,,\nSource: the office,,,\n",
        "Code|Tree|Height|Girth",
    ),
    "a note below two-word labels": ("use,a,b\n", "Young {k},{a},{b}", "Source: the office,,\n", "use|a|b"),
    "eurostat": (
        "freq,unit,geo\\TIME\t2019 \t2020 \t2021 \n",
        "A,PC,X{n}\t{a} \t{b} \t{a} ",
        "",
        "freq,unit,geo\\TIME|2019|2020|2021",
    ),
    "months as names": ("geo,2020-01,2020-02\n", "X{n},{a},{b}", "", "geo|2020-01|2020-02"),
    "world bank": (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n"Country","Code","1960","1961","1962",\n',
        '"Land {k}{n}","L{n}","","{a}","{b}",',
        "",
        "Country|Code|1960|1961|1962",
    ),
    "databank": (
        "Country,Series,2019 [YR2019],2020 [YR2020]\n",
        "L{n},Forest area,{a},{b}",
        ",,,\n,,,\nData from database: Indicators,,,\nLast Updated: 06/28/2024,,,\n",
        "Country|Series|2019 [YR2019]|2020 [YR2020]",
    ),
    "noaa, names in a comment": (
        "# Use of these data\n# is free, with credit.\n#\n" * 90 + "# year mean unc\n",
        "  1{n:03}  {a}  {b}",
        "",
        "year|mean|unc",
    ),
    "noaa buoy": ("#YY  WDIR WSPD\n#yr  degT m/s\n", "2021 {a} {b}", "", "#YY|WDIR|WSPD"),
    "noaa series": (
        "Land, January\nUnits: Degrees\nMissing: -99\nDate,Value,Anomaly\n",
        "19{n:04},{a},{b}",
        "",
        "Date|Value|Anomaly",
    ),
    "usgs": (
        "# Retrieved today\n#\nagency\tsite\tday\tflow\n5s\t15s\t20d\t14n\n",
        "GS\t164\t{d}\t{a}",
        "",
        "agency|site|day|flow",
    ),
    "met office": (
        "Some Hill\nLocation: 4509E 2072N, Lat 51.7 Lon -1.2, 63 metres amsl\nEstimates are marked so.\n"
        "   yyyy  mm   tmax   rain\n              degC     mm\n",
        "   1990   {n}   {a}   {b}",
        "Site closed\n",
        "yyyy|mm|tmax|rain",
    ),
    "hobo": (
        '"Plot Title: 1043"\n"#","Date Time, GMT+01:00","Temp, °C (S/N: 1043)","Coupler Attached","End Of File"\n',
        "{n},{d} 10:00:00,{a},,",
        "",
        "#|Date Time, GMT+01:00|Temp, °C (S/N: 1043)|Coupler Attached|End Of File",
    ),
    "labview": (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2021/03/04\n***End_of_Header***\t\n\t\n"
        "Channels\t2\t\t\nSamples\t9\t9\t\nDate\t2021/03/04\t2021/03/04\t\nY_Unit_Label\tVolts\tVolts\t\n"
        "X0\t0.0E+0\t0.0E+0\t\nDelta_X\t1.0\t1.0\t\n***End_of_Header***\t\t\t\nX_Value\tLeft\tRight\tComment\n",
        "{n}.0\t{a}\t{b}",
        "",
        "X_Value|Left|Right|Comment",
    ),
    "oscilloscope": ("Model,DS10\nLength,1000\nInterval,1e-6\nScale,2\nTIME,CH1\n", "{a},{b}", "", "TIME|CH1"),
    "details in pairs": ("Logger,TR7\nSite,Roof\nOwner,Kim\nTime,Temp\n", "{d},{b}", "", "Time|Temp"),
    "unnamed first columns": (
        "Tabelle: 1\nTitel;;\n;;Bestand\n;;Anzahl\n",
        "19{n:03};{k};{n}",
        "",
        "column_1|column_2|Bestand",
    ),
    "three rows of names": (
        ",A,,,,B,\n,p,,q,,p,\nt,x,y,x,y,x,y\n",
        "{n},{a},{b},{a},{b},{a},{b}",
        "",
        "t|A p x|A p y|q x|q y|B p x|B p y",
    ),
    "spaces between words": ("name height tree\n", "P{n} {a} {k}", "", "name|height|tree"),
    "a small table above": ("lat,lon,zone\n52.5,13.4,GMT\n\ntime,temp,wind\n", "{d},{a},{b}", "", "time|temp|wind"),
    "a wider table above": ("lat,lon,height,zone\n52.5,13.4,38,GMT\ntime,temp\n", "{d},{a}", "", "time|temp"),
    "a small table below": ("day,a,b\n", "{d},{a},{b}", "\nwhat,low,high\nrange,0,50\n", "day|a|b"),
    "a narrower table below": ("day,a,b\n", "{d},{a},{b}", "\nsensor,serial\n1,4711\n2,4712\n", "day|a|b"),
    "statistics below": ("n,a,b\n", "{n},{a},{b}", "Mean,3.1,4.2\nSD,1.0,2.0\n", "n|a|b"),
    "years at odd steps": ("land,1990,2000,2005,2020\n", "L{n},{a},{b},{n},{a}", "", "land|1990|2000|2005|2020"),
    "spaces and a tab": ("n a\tb\n", "{n} {a}\t{b}", "", "n|a|b"),
    "spaces and decimal commas": ("Run 4\nx y z\n", "{n} 7 {n},5", "", "x|y|z"),
    "many comments": ("# gain; 2, high\n" * 360 + "n a b\n", "{n} {a} {b}", "", "n|a|b"),
    "many settings": ("Gain\tvery high\n" * 60 + "\nn,a,b\n", "{n},{a},{b}", "", "n|a|b"),
    "commas in every line": ("Probe 4, Halle\nOrt;Druck, bar\n", "Ulm;{n},5", "", "Ort|Druck, bar"),
    "wavelengths": ("tree,400,450,520,700\n", "T{n},{a},{b},{b},{a}", "", "tree|400|450|520|700"),
    "the latest year first": ("land,2023,2022,2021\n", "L{n},{a},{b},{n}", "", "land|2023|2022|2021"),
    "a filtered pivot": ("shop,a,b\n", "S{n},{a},{b}", "Grand Total,99999,88888\n", "shop|a|b"),
    "marks of a class": ("pupil,n,a\n", "P{n},7,{a}", "Average,7,12\nMedian,7,11\n", "pupil|n|a"),
    "semicolons in reviews": ("review,cut\n", "Good; {k}; tree {n},{c}", "", "review|cut"),
    "commas in messages": (
        "cut\tmessage, as sent, whole\n",
        "{c}\tHi, see the {k}, bye",
        "",
        "cut|message, as sent, whole",
    ),
    "legend": (
        "temp,wind\n",
        "{a},{b}",
        "\ntemp: air (C)\nwind: from (0 = north, 90 = east)\n\nInstitute, 2024\n",
        "temp|wind",
    ),
    "gradebook": (
        "Student,ID,Section,Quiz,Essay\n    Points Possible,,,30,50\n",
        '"Doe, P{n}",1{n},{k},{a},{b}',
        "",
        "Student|ID|Section|Quiz|Essay",
    ),
    "numbered columns": ("tree,a,b\n1,2,3\n", "{k},{a},{b}", "", "tree|a|b"),
    "numbered in brackets": ("n,a,b\n(1),(2),(3)\n", "{n},{a},{b}", "", "n|a|b"),
    "types and roles": ("a,b,tree\ncontinuous,continuous,discrete\n,,class\n", "{a},{b},{k}", "", "a|b|tree"),
    "psql": (" n | tree | a\n---+------+---\n", " {n} | {k} | {a}", "(30 rows)\n\n", "n|tree|a"),
    "mysql": (
        "mysql> select * from trees;\n+---+------+\n| n | tree |\n+---+------+\n",
        "| {n} | {k} |",
        "+---+------+\n30 rows in set (0.00 sec)\n",
        "n|tree",
    ),
    "sqlite": ("n   tree  a\n--  ----  -----\n", "{n}   {k}   {a}", "", "n|tree|a"),
    "sqlcmd": ("n,tree,a\n--,----,-\n", "{n},{k},{a}", "\n(30 rows affected)\n\x1a", "n|tree|a"),
    "surveymonkey": (
        "Respondent ID,Which trees?,,Your age?,Rate us,\n,Oak,Elm,Open-Ended Response,Speed,Price\n",
        "114{n},Oak,Elm,2{n},{a},{b}",
        "",
        "Respondent ID|Which trees? Oak|Which trees? Elm|Your age?|Rate us Speed|Rate us Price",
    ),
    "census": (
        "GEO_ID,NAME,B01E,B01M\nGeography,Geographic Area Name,Estimate!!Total,Margin of Error!!Total\n",
        '05US{n},"Oak{n} County, Ohio",{a},{b}',
        "",
        "GEO_ID|NAME|B01E|B01M",
    ),
    "units beside a label": ("plot,a,b\nEinheit,mm,kg\n", "P{n},{a},{b}", "", "plot|a|b"),
    "names spelled out": ("plot,a,b\nPlot code,Height,Girth\n", "P{n},{a},{b}", "", "plot|a|b"),
    "german statistics below": ("Nr;a;b\n", "{n};{a};{b}", "Mittelwert;3;4\nStandardabweichung;1;2\n", "Nr|a|b"),
    "words between spaces": ("Trees\nname tree cut\n", "P{n} {k} {c}", "", "name|tree|cut"),
    "a number and a word between spaces": ("height tree\n", "{a} {k}", "", "height|tree"),
    "places of two words": ("place\n", "New {k}", "", "place"),
    "arff": (
        "% Trees, measured\n@RELATION 'two trees'\n\n@ATTRIBUTE 'trunk width' REAL\n% in metres, mostly, we think\n"
        "@attribute \"age\"\tnumeric\n@attribute class{'oak, red',elm}\n\n@DATA\n% first, the, old\n",
        "{a}, {b}, '{k}, it\\'s'",
        "%\n%\n",
        "trunk width|age|class",
    ),
}


@pytest.mark.parametrize("count", [3, 30, 450])
@pytest.mark.parametrize("kind", EXPORTS)
def test_exports(read, kind, count):
    above, row, below, names = EXPORTS[kind]
    if kind in NEED_ROWS:
        count = max(count, 15)
    table = read(above + lines(row, count) + below)
    first = above.count("\n") + 1
    assert table.frame.columns == names.split("|")
    assert table.lines.to_list() == list(range(first, first + count))


# Only a fair number of rows tells these tables' bodies from what stands above them.
NEED_ROWS = {
    "a note below two-word labels",
    "survey with answers as a second row",
    "survey of text only",
    "text only, in groups",
    "labview",
    "many settings",
    "types and roles",
    "words between spaces",
}


def test_arff_values(read, refusal):
    above, row, _, _ = EXPORTS["arff"]
    assert read(above + lines(row, 1) + "?,2,elm\n").frame.rows() == [(0.25, 0.5, "oak, it's"), (None, 2, "elm")]
    assert "sparse" in refusal(above + "{0 1.5, 2 elm}\n")


@pytest.mark.parametrize("upper", ["merged", "plain"])
def test_a_sheet_with_a_title_groups_and_a_note(read, upper):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for cells, text in {"A1:F1": "Pump", "B2:C2": "Inlet", "D2:E2": "Outlet", "A10:F10": "Checked"}.items():
            if upper == "merged":
                sheet.merge_range(cells, text)
            else:
                sheet.write(cells.split(":")[0], text)
        sheet.write_row("A3", ["Speed", "Temp", "Flow", "Temp", "Flow", "Yield"])
        for row in range(3, 9):
            sheet.write_row(row, 0, [row * 7 % 5 + place % 2 / 2 for place in range(6)])
    table = read(content.getvalue())
    assert table.frame.columns == ["Speed", "Inlet Temp", "Inlet Flow", "Outlet Temp", "Outlet Flow", "Yield"]
    assert table.lines.to_list() == [4, 5, 6, 7, 8, 9]
    assert read(content.getvalue(), expected=table.schema).frame.equals(table.frame)
    assert read(content.getvalue(), data_lines="5-6").lines.to_list() == [5, 6]


@pytest.mark.parametrize(
    "rows", [[[1, 2], [5, 3]], [["x", "y"], ["u", "v"], ["w", "z"]], [["x", "y"], [], [1, 2], [5, 3]]]
)
def test_a_merged_title_is_never_the_names(read, rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:F2", "Report")
        for line, row in enumerate(rows, 2):
            sheet.write_row(line, 0, row)
            if not row:
                sheet.merge_range(line, 0, line, 1, "Percent")
    table = read(content.getvalue())
    assert table.frame.shape == (2, 2)
    assert "row 1 ('Report')" in " ".join(table.notes)


@pytest.mark.parametrize("units", [",,-,-,,", "-,-,-,-,-,-", ",,mm,kg,,", ",,mm,,,"])
@pytest.mark.parametrize("count", [1, 20])
def test_a_row_of_units_gets_no_prediction(read, units, count):
    names, row = "tree,cut,a,b,wet,day\n", "{k},{c},{a},{b},{c},{d}"
    schema = read(names + lines(row, 20)).schema
    assert read(f"{names}{units}\n{lines(row, count)}", expected=schema).lines.to_list() == list(range(3, count + 3))


TITLES = [
    ["Field trial"],
    ["Yield by plot, spring 2024"],
    ["Exported", "2024-05-01"],
    ["Operator:", "Kim"],
    [],
    ["# v2, raw"],
]


NOTES = [["Source: our own survey"], ["* provisional"], ["© Institute", " 2024"], ["1) rounded to tens"], ["# end"], []]


COLUMNS = {
    "{a}": ("mm", "Length of the stem"),
    "{b}": ("kg/ha", "Mass of the crop"),
    "{n}": ("count", "Number of the plot"),
    "{d}": ("", "Day of the harvest"),
    "{k}": ("", "Which tree stands there?"),
    "{c}": ("", "Was it ever watered?"),
}


def wrapped(chance):
    """A random table as plain rows, and the same rows amid other things."""
    kinds = chance.choices(list(COLUMNS), k=chance.randint(2, 7))
    names = [f"{chance.choice(['plot', 'Top mass', 'x'])}_{place}" for place in range(len(kinds))]
    rows = [line.split(",") for line in lines(",".join(kinds), chance.choice([2, 3, 5, 12, 40, 260])).splitlines()]
    gaps = chance.choice([0, 0, 0.1, 0.4])
    rows = [
        [row[0], *(chance.choice(["", "NA"]) if chance.random() < gaps else cell for cell in row[1:])] for row in rows
    ]
    described = [[COLUMNS[kind][part] for kind in kinds] for part in (0, 1) if chance.random() < 0.3]
    whole = [
        *chance.sample(TITLES, chance.randint(0, 4)),
        names,
        *described,
        *rows,
        *chance.sample(NOTES, chance.randint(0, 3)),
    ]
    if chance.random() < 0.5:  # as a spreadsheet saves it
        whole = [row + [""] * (len(kinds) - len(row)) for row in whole]
    return [names, *rows], whole


def test_a_wrapped_table_comes_back_or_the_message_names_the_cause(read, workbook):
    right = 0
    for seed in range(200):
        chance = random.Random(seed)
        plain, whole = wrapped(chance)
        content = workbook(data=whole) if seed % 8 == 0 else as_text(whole, chance.choice(",;\t"))
        try:
            outcome = read(content).frame
        except NetlingError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert "--" in outcome, seed
            assert "line " in outcome or "row " in outcome, seed
        else:
            assert outcome.equals(read(as_text(plain, ","), header_line=1, data_lines=f"2-{len(plain)}").frame), seed
            right += 1
    assert right >= 190
