import csv
import gzip
import io
import json
from datetime import datetime

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dsec
from dsec.config import load_settings
from dsec.pipeline.corpus import scratch_corpus
from dsec.reading import source
from dsec.store.inputs import find_files
from dsec.store.parts import make_reader, plan_parts, read_part

HEADER = ["conversation_id", "turn", "speaker", "text"]
ROWS = [
    ["007", 0, "customer", "My café order; it’s late"],
    ["007", 1, "agent", 'Sorry, "really".\nLet me look.'],
    ["7", 0, "agent", "Hello"],
]
EXPECTED = [tuple(row) for row in ROWS]
EXCHANGE = [("customer", "Where is it?"), ("agent", "On its way.")]


def as_csv(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def as_xlsx(*sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def as_parquet(rows=ROWS):
    content = io.BytesIO()
    pl.DataFrame(rows, HEADER, orient="row").write_parquet(content)
    return content.getvalue()


def records(rows=ROWS):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def as_jsonl(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def read(path, columns=HEADER, **chosen):
    reader, files = make_reader(find_files(path), load_settings(None, {"input": chosen}).input)
    return (
        pl.concat(table for part in plan_parts(files, 100) for table in read_part(part, reader, 100))
        .select(columns)
        .rows()
    )


def turns(path, **chosen):
    """Speaker and masked text, in each conversation's order."""
    with scratch_corpus(path, load_settings(None, {"input": chosen}).input) as corpus:
        return [
            ("agent" if agent else "customer", text) for agent, text in corpus.turns(0).select("agent", "text").rows()
        ]


AS_SAVED = {
    "plain.csv": as_csv(lineterminator="\n"),
    "crlf-bom.csv": as_csv().encode("utf-8-sig"),
    "semicolons-windows.csv": as_csv(delimiter=";").encode("cp1252"),
    "unicode.tsv": as_csv(delimiter="\t").encode("utf-16"),
    "title.csv": "Chat export, January\n\n" + as_csv(),
    "sep-line.csv": "sep=;\n" + as_csv(delimiter=";"),
    "blank-rows.csv": as_csv([ROWS[0], [], ["", "", "", ""], *ROWS[1:], []]),
    "padded-headers.csv": as_csv(header=[" Conversation ID ", "TURN", " Speaker", "Text "]),
    "other-names.csv": as_csv(
        [[*row[:2], row[2].replace("customer", "End-User").upper(), row[3]] for row in ROWS],
        ["ticket_id", "Seq", "role", "Body"],
    ),
    "two-files-joined.csv": as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    "packed.CSV.GZ": gzip.compress(as_csv().encode()),
    "lines.jsonl": as_jsonl(records()),
    "lines.jsonl.gz": gzip.compress(as_jsonl(records()).encode()),
    "lines.json": as_jsonl(records()),
    "list.json": json.dumps(records(), indent=2),
    "wrapped.json": json.dumps({"records": records(), "done": True}),
    "book.xlsx": as_xlsx([["Export"], [], HEADER, *ROWS[:2]], [["Notes"]], [HEADER, ROWS[2]]),
    "table.parquet": as_parquet(),
    "table.parquet.gz": gzip.compress(as_parquet()),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    assert read(write(tmp_path, {name: AS_SAVED[name]})) == EXPECTED


def test_a_mixed_folder_with_duplicates_counts_each_row_once(tmp_path):
    write(tmp_path, AS_SAVED | {"_SUCCESS": "", "README.txt": "Exported on Monday"})
    report = dsec.inspect(tmp_path)
    assert (report["conversations"], report["agent_turns"], report["customer_turns"]) == (2, 2, 1)
    assert report["dropped"] == {"duplicate": 3 * len(AS_SAVED) - 3}
    assert dsec.inspect(f"{tmp_path}/*.json")["dropped"] == {"duplicate": 6}
    assert dsec.inspect((tmp_path / "plain.csv").as_uri())["dropped"] == {}


TRICKY = ["007", "NA", "null", "1e3", "2024-01-05", "True"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "text\n" + "\n".join(TRICKY)},
        {"a.jsonl": as_jsonl({"text": text} for text in TRICKY).replace('"1e3"', "1e3")},
        {"a.xlsx": as_xlsx([["text"], *([text] for text in TRICKY)])},
        {"a.txt": "\r\n\r\n".join(TRICKY)},
    ],
)
def test_messages_stay_the_text_they_are(tmp_path, files):
    assert [text.strip() for (text,) in read(write(tmp_path, files), ["text"])] == TRICKY


CONNECT = [
    {
        "AbsoluteTime": "2024-01-05T10:00:09.000Z",
        "Type": "MESSAGE",
        "ContentType": "text/plain",
        "ParticipantRole": "AGENT",
        "Content": "On its way.",
    },
    {"AbsoluteTime": "2024-01-05T10:00:00.000Z", "Type": "EVENT", "ParticipantRole": "AGENT"},
    {
        "AbsoluteTime": "2024-01-05T10:00:01.000Z",
        "Type": "MESSAGE",
        "ContentType": "text/plain",
        "ParticipantRole": "SYSTEM",
        "Content": "Please hold.",
    },
    {
        "AbsoluteTime": "2024-01-05T10:00:05.500Z",
        "Type": "MESSAGE",
        "ContentType": "text/plain",
        "ParticipantRole": "CUSTOMER",
        "Content": "Where is it?",
    },
]
ZENDESK = (
    "ticket_id,author_id,public,created_at,body\n"
    "1,55,true,2024-01-05T10:00:00Z,Where is it?\n"
    "1,9,false,2024-01-05T10:01:00Z,Lost again\n"
    "1,9,true,2024-01-05T10:02:00Z,<p>On its&nbsp;<b>way</b>.</p><blockquote>Where is it?</blockquote>\n"
)
HELP_DESKS = {
    "chat": {
        "a.jsonl": as_jsonl(
            [
                {
                    "messages": [
                        {"role": "system", "content": "Be kind."},
                        {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "Where is it?"}]},
                        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
                        {"role": "tool", "content": "shipped"},
                        {"role": "assistant", "content": "On its way."},
                    ]
                }
            ]
        )
    },
    "amazon connect": {"a.json": json.dumps({"ContactId": "x", "Transcript": CONNECT})},
    "contact lens": {"a.json": json.dumps({"CustomerMetadata": {"ContactId": "x"}, "Transcript": CONNECT})},
    "salesforce": {
        "a.csv": (
            "ConversationId,Seq,ActorType,Message\n"
            "x,3,Agent,On its way.\n"
            "x,0,Bot,Hi\n"
            "x,1,EndUser,Where is it?\n"
            "x,2,Supervisor,Be brief\n"
        )
    },
    "chatwoot": {
        "a.csv": (
            "conversation_id,message_type,private,sender_type,content\n"
            "1,0,f,Contact,Where is it?\n"
            "1,1,f,AgentBot,Hi\n"
            "1,2,f,,Assigned\n"
            "1,1,t,User,Lost again\n"
            "1,1,f,User,On its way.\n"
        )
    },
    "sender objects": {
        "a.jsonl": as_jsonl(
            {"chat_id": 1, "sender": {"type": role}, "text": text} for role, text in [*EXCHANGE, ("bot", "Hi")]
        )
    },
    "notes by other names": {
        "a.csv": "chat_id,user_type,is_private,message_type,text\n1,customer,0,text,Where is it?\n"
        "1,agent,1,text,Fraud\n1,agent,0,note,Fraud\n1,agent,0,text,On its way.\n"
    },
    "an empty contact too": {"a.json": json.dumps({"Transcript": []}), "b.json": json.dumps({"Transcript": CONNECT})},
    "files named like others": {
        "license_renewals.csv": "chat_id,role,text\n1,customer,Where is it?\n",
        "premium_users.csv": "id,chat_id,role,text\n5,1,agent,On its way.\n",
    },
    "another sender_type": {"a.csv": "chat_id,sender_type,text\n1,user,Where is it?\n1,agent,On its way.\n"},
    "zendesk": {
        "comments.csv": ZENDESK,
        "users.json": json.dumps({"users": [{"id": 55, "role": "end-user"}, {"id": 9, "role": "admin"}]}),
    },
}


@pytest.mark.parametrize("name", HELP_DESKS)
def test_help_desk_exports_lose_their_notes_bots_and_events(tmp_path, name):
    assert turns(write(tmp_path, HELP_DESKS[name])) == EXCHANGE


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("Q&amp;A: D&eacute;sol&eacute;, send <your name>", "Q&A: Désolé, send <your name>"),
        ("<p>Hi <EMAIL></p><table><tr><td>Name</td><td>Jo</td></tr></table>", "Hi {email}\nName Jo"),
        ("a < b > c &copy=1", "a < b > c &copy={number}"),
        ("cut \ud83d", "cut ?"),
    ],
)
def test_markup_goes_and_text_stays(tmp_path, body, text):
    assert turns(write(tmp_path, {"a.jsonl": as_jsonl([{"text": body}])})) == [("agent", text)]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Dziękuję, proszę chwilę poczekać"),
        ("cp1256", "شكرا لتواصلك معنا"),
        ("cp874", "ขอบคุณที่ติดต่อเรา"),
        ("gb18030", "请问您的订单号是多少"),
    ],
)
def test_a_regional_encoding_is_named_where_it_is_not_sure(tmp_path, encoding, text):
    write(tmp_path, {"a.tsv": ("speaker\ttext\n" + f"agent\t{text}\n" * 20).encode(encoding)})
    try:
        outcome = turns(tmp_path)[0][1]
    except dsec.DsecError as error:
        outcome = str(error)
    assert outcome == text or outcome.endswith(f"input.encoding={encoding}.")
    assert turns(tmp_path, encoding=encoding)[0][1] == text


def test_a_wrapper_leaves_messages_their_own_conversations(tmp_path):
    messages = [{"ticket_id": number, "seq": 1, "text": "Hello"} for number in range(5)]
    assert dsec.inspect(write(tmp_path, {"a.json": json.dumps({"messages": messages})}))["conversations"] == 5


def test_a_mapped_column_has_to_be_there(tmp_path):
    with pytest.raises(dsec.DsecError, match="no `cleaned` column among text, clean"):
        turns(write(tmp_path, {"a.csv": "text,clean\nHi,Hi\n"}), text_column="cleaned")


def test_settings_map_columns_and_roles(tmp_path):
    write(tmp_path, {"a.csv": "case,who,said\n1,buyer,Where is it?\n1,seller,On its way.\n"})
    mapping = {"conversation_id_column": "case", "speaker_column": "who", "text_column": "said", "agents": "seller"}
    assert turns(tmp_path, **mapping) == EXCHANGE


def test_agents_ids_stand_in_for_a_users_table(tmp_path):
    assert turns(write(tmp_path, {"a.csv": ZENDESK}), agents=[9]) == EXCHANGE


def test_a_setting_keeps_one_domain(tmp_path):
    write(tmp_path, {"a.csv": "domain,text\nBank,Your PIN?\nhotel,Which room?\n"})
    report = dsec.inspect(tmp_path, settings={"input.domain": "bank"})
    assert report["top_replies"] == [{"text": "Your PIN?", "count": 1}]
    assert report["dropped"] == {"other domain": 1}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2024-01-31 23:59:00", "2024-02-01T00:01:00.5Z"),
        ("2024-02-01T01:00:00+02:00", "2024-01-31T23:30:00Z"),
        ("31/01/2024 23:59", "01/02/2024 00:01"),
        ("1/31/2024 9:05 AM", "1/31/2024 1:00 PM"),
        ("31.01.2024 09:00", "31.01.2024 10:00"),
        ("Jan 31, 2024 11:59pm", "1 February 2024"),
        ("1706745540", "1706745660000"),
        (datetime(2024, 1, 31, 9), datetime(2024, 1, 31, 10)),
    ],
)
def test_timestamps_order_turns_however_they_are_spelt(tmp_path, earlier, later):
    rows = [["chat_id", "created_at", "role", "text"], [1, later, *EXCHANGE[1]], [1, earlier, *EXCHANGE[0]]]
    assert turns(write(tmp_path, {"a.xlsx": as_xlsx(rows)})) == EXCHANGE


def test_every_row_is_used_or_counted(tmp_path):
    rows = [
        *ROWS,
        ROWS[0],
        ["7", 1, "agent", None],
        ["7", 2, "agent", " \n"],
        ["7", 3, "system", "Closed"],
        ["7", 4, "robot", "Beep"],
        ["7", 5, "agent", "x" * 20_001],
        [None, 0, "agent", "Lost"],
        ["7", 6, "agent", "It is 5"],
        ["7", 6, "agent", "It is 6"],
    ]
    report = dsec.inspect(write(tmp_path, {"a.parquet": as_parquet(rows)}))
    reasons = {
        "duplicate": 1,
        "empty text": 2,
        "no conversation id": 1,
        "system message": 1,
        "too long": 1,
        "unknown speaker": 1,
    }
    assert report["dropped"] == reasons
    assert report["agent_turns"] + report["customer_turns"] + sum(reasons.values()) == len(rows)
    assert report["top_replies"][0] == {"text": "It is {number}", "count": 2}


def test_without_turn_or_timestamp_every_row_counts(tmp_path):
    assert dsec.inspect(write(tmp_path, {"a.csv": "chat_id,text\n1,Hi\n1,Hi\n"}))["agent_turns"] == 2


BAD = {
    "cut.parquet": (as_parquet()[:-20], "damaged"),
    "cut.csv": (as_csv()[:-30], "not valid CSV"),
    "cut.csv.gz": (gzip.compress(as_csv().encode())[:-12], "damaged"),
    "cut.jsonl": (as_jsonl(records())[:-9], "line 3 is not valid JSON"),
    "cut.json": (json.dumps(records())[:-9], "not valid JSON"),
    "cut.xlsx": (AS_SAVED["book.xlsx"][:-50], "damaged"),
    "deep.jsonl": ('{"text": "x", "y": ' + "[" * 100_000 + "\n", "nested too deeply"),
    "long-line.txt.gz": (gzip.compress(b"x" * (source.MAX_LINE + 1), 1), "line of over"),
    "empty.csv": ("", "no header"),
    "unquoted.csv": ("speaker,text\nagent,Hello, there\n", "line 2"),
    "no-text.csv": ("id,Remark\n1,Hi\n", "no `text` column among id, Remark. Choose it with --set input.text_column"),
    "no-text.jsonl": ('{"id": 1, "remark": "Hi"}\n', "no `text` column among id, remark"),
    "two-texts.csv": (
        "message,body\nHi,Ho\n",
        "message and body could both be `text`. Choose it with --set input.text_column",
    ),
    "odd-roles.csv": ("role,text\nbuyer,Hi\nseller,Ho\n", r"\(buyer, seller\) are not known roles.*input.agents"),
    "two-customers.csv": ("role,text\nuser,Hi\ncontact,Ho\n", "input.agents=user"),
    "no-users.csv": (ZENDESK, "users.csv"),
    "dates.csv": ("chat_id,timestamp,text\n1,01/02/2024 10:00,Hi\n", "01/02/2024 10:00.*input.day_first"),
    "short-last-row.csv": ("text,rating\nHello,5\nHel", "line 3"),
    "zeros.csv": (as_csv() + "\0" * 99, "zero bytes"),
    "stray-byte.csv": ("text\nDésolé, reçu\n".replace(",", "").encode() + b"caf\xe9 noir\n", "input.encoding"),
    "data-for-a-header.csv": ("chat,type,msg\n1,message,Hi\n", "no `text` column"),
    "turns.csv": ("turn,text\nfirst,Hi\n", "whole numbers"),
    "picture.png": (b"", "Cannot tell the format"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_fails_the_run_by_name(tmp_path, name):
    content, cause = BAD[name]
    with pytest.raises(dsec.DsecError, match=cause) as caught:
        dsec.inspect(write(tmp_path, {"good.csv": as_csv(), name: content}))
    assert name in str(caught.value)


def test_a_document_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_DOCUMENT", 50)
    with pytest.raises(dsec.DsecError, match="JSON Lines"):
        dsec.inspect(write(tmp_path, {"a.json": json.dumps(records())}))


@pytest.mark.parametrize(
    "content",
    [
        "1,agent,Hello Okonkwo\n",
        "Maria Okonkwo,customer,Hello\n",
        "sender,text\nOkonkwo,Hello\n",
        "chat_id,timestamp,text\n1,Okonkwo,Hello\n",
    ],
)
def test_errors_quote_no_chat(tmp_path, content):
    with pytest.raises(dsec.DsecError) as caught:
        dsec.inspect(write(tmp_path, {"a.csv": content}))
    assert "Okonkwo" not in str(caught.value)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.lists(st.text(st.sampled_from("a7 ,;\t\"'\n\\{é好😀"), min_size=1, max_size=12), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_comes_back_from_every_format(tmp_path_factory, texts, delimiter):
    rows = [(f"0{number}", number, "agent", text) for number, text in enumerate(texts)]
    files = {
        "a.csv": as_csv(rows, delimiter=delimiter),
        "b.jsonl": as_jsonl(records(rows)),
        "c.parquet": as_parquet(rows),
    }
    assert read(write(tmp_path_factory.mktemp("any"), files)) == rows * 3


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.sampled_from(list(AS_SAVED)), st.floats(0, 1), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path_factory, name, where, damage):
    content = AS_SAVED[name].encode() if isinstance(AS_SAVED[name], str) else AS_SAVED[name]
    place = int(where * len(content))
    folder = write(tmp_path_factory.mktemp("damaged"), {name: content[:place] + damage + content[place + 2 :]})
    try:
        outcome = dsec.inspect(folder)["agent_turns"]
    except dsec.DsecError as error:
        outcome = str(error)
    assert outcome in range(4) or name in outcome
