import { expect, test } from "vitest";
import { validateXml } from "../../support/xsd.js";

const XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"';
const row = (columns: string) => `<resultset ${XSI}><row>${columns}</row></resultset>`;
const event = (operations: string, wrapper = "dbEvent") =>
  `<dbStream ${XSI} environment="shop.public"><${wrapper} eventId="1">${operations}</${wrapper}></dbStream>`;
const cells = (content: string) => event(`<insert schema="t"><values>${content}</values></insert>`);

async function accepted(format: "resultset" | "dbstream", bodies: string[]) {
  const errors = await validateXml(format, bodies);
  return bodies.filter((_, index) => !errors.some((error) => error.startsWith(`body-${index}.xml:`)));
}

test("resultset.xsd accepts every form of a column, a change and a transaction", async () => {
  const bodies = [
    row('<deleted.a>1</deleted.a><inserted.a xsi:nil="true"/><inserted.b unavailable="true"/><inserted.c/>'),
    row('<inserted.a encoding="base64">AQ==</inserted.a>'),
    "<resultset/>",
    `<resultset><row op="insert" table="public.t"/><truncate table='"a.b"."c""d"'/></resultset>`,
  ];
  expect(await validateXml("resultset", bodies)).toEqual([]);
});

test("resultset.xsd rejects wrong documents", async () => {
  const bodies = [
    "<resultset><row></resultset>",
    "<row/>",
    "<resultset><rows/></resultset>",
    '<resultset><row op="merge" table="public.t"/></resultset>',
    '<resultset><row op="insert" table="t"/></resultset>',
    "<resultset><truncate/></resultset>",
    row("text"),
    row("<id>1</id>"),
    row("<inserted.a><b/></inserted.a>"),
    row("<inserted.a/><inserted.a/>"),
    row('<inserted.a kind="x"/>'),
    row('<inserted.a xsi:nil="true">1</inserted.a>'),
    row('<inserted.a xsi:nil="false"/>'),
    row('<inserted.a xsi:nil="true" unavailable="true"/>'),
    row('<inserted.a unavailable="true">1</inserted.a>'),
    row('<inserted.a unavailable="false"/>'),
    row('<inserted.a encoding="hex">AQ==</inserted.a>'),
    row('<inserted.a encoding="base64">no!</inserted.a>'),
  ];
  expect(await accepted("resultset", bodies)).toEqual([]);
});

test("dbstream.xsd accepts every form of a cell, a change and a transaction", async () => {
  const bodies = [
    cells('<cell name="a" type="INT">1</cell><cell name="b" type="INT" xsi:nil="true">NULL</cell>'),
    cells('<cell name="a" type="CHAR" xsi:nil="false">NULL</cell><cell name="b" type="CHAR" unavailable="true"/>'),
    cells('<cell name="a" type="VARCHAR" encoding="base64">AQ==</cell>'),
    event('<update schema="t" owner="s"><values/><oldValues/></update><truncate schema="t"/>', "tran"),
  ];
  expect(await validateXml("dbstream", bodies)).toEqual([]);
});

test("dbstream.xsd rejects wrong documents", async () => {
  const bodies = [
    "<resultset/>",
    event(""),
    event("", "tran"),
    event('<truncate schema="t"/><truncate schema="t"/>'),
    event("<truncate/>"),
    event('<insert schema="t"><oldValues/></insert>'),
    event('<update schema="t"><values/></update>'),
    cells('<column name="a" type="INT">1</column>'),
    cells('<cell type="INT">1</cell>'),
    cells('<cell name="a" type="int4">1</cell>'),
    cells('<cell name="a" type="INT"><b/></cell>'),
    cells('<cell name="a" type="INT">1</cell><cell name="a" type="INT">2</cell>'),
    cells('<cell name="a" type="INT" xsi:nil="true"/>'),
    cells('<cell name="a" type="INT" xsi:nil="maybe">NULL</cell>'),
    cells('<cell name="a" type="INT" unavailable="true">1</cell>'),
    cells('<cell name="a" type="CHAR" encoding="base64">no!</cell>'),
  ];
  expect(await accepted("dbstream", bodies)).toEqual([]);
});

test("an error names its body, however many there are", async () => {
  const errors = await validateXml("resultset", [...Array(900).fill(row("")), row("<id/>")]);
  expect(new Set(errors.map((error) => error.split(":")[0]))).toEqual(new Set(["body-900.xml"]));
});
