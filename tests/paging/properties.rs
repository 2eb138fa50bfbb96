//! Random text and data: each page is within the limit, and together they are the whole.

use fastrand::Rng;
use mcp_runtime::testing::TestClient;
use mcp_runtime::{Content, Contents, ToolResult};
use serde_json::{Map, Value, json};

use crate::reader::*;

fn limit(random: &mut Rng) -> usize {
    [SMALLEST, random.usize(SMALLEST..6000), 24_000][random.usize(..3)]
}

fn text(random: &mut Rng, parts: usize) -> String {
    const PARTS: [&str; 14] = [
        "a", "word ", "é", "日本", "🦀", "\"", "\\", "\t", "\u{1}", "\u{2028}", "{", "]", ",", "~/",
    ];
    let line = [1, 8, 60, 3000, usize::MAX][random.usize(..5)];
    let mut part = || match random.usize(..line) {
        0 => ["\n", "\r\n"][random.usize(..2)],
        _ => PARTS[random.usize(..PARTS.len())],
    };
    (0..parts).map(|_| part()).collect()
}

/// A value of about `size` parts, and a strict schema that it fits.
fn value(random: &mut Rng, size: usize, depth: usize) -> (Value, Value) {
    let kind = if size < 3 { 0 } else { random.usize(1..if depth < 5 { 7 } else { 2 }) };
    let children = |random: &mut Rng, count: usize| -> (Vec<_>, Vec<_>) {
        let child = |_| {
            let size = random.usize(..=2 * size / count);
            value(random, size, depth + 1)
        };
        (0..count).map(child).unzip()
    };
    match kind {
        0 => (
            json!([json!(null), json!(true), json!(random.i64(..)), json!([])][random.usize(..4)]),
            json!({}),
        ),
        1 => (text(random, size).into(), json!({"type": "string", "minLength": 2})),
        2 | 3 => {
            let count = random.usize(1..=size.min([3, 400][kind - 2]));
            let least = random.usize(..=count.min(2));
            (children(random, count).0.into(), json!({"type": "array", "minItems": least}))
        }
        4 => {
            let count = random.usize(1..=size.min(300));
            let members = children(random, count).0.into_iter().enumerate();
            let members = members.map(|(nth, it)| (format!("{nth}{}", text(random, 1)), it));
            (members.collect(), json!({"type": "object"}))
        }
        _ => {
            let count = random.usize(1..4);
            let (values, schemas) = children(random, count);
            record(values, schemas)
        }
    }
}

fn record(values: Vec<Value>, schemas: Vec<Value>) -> (Value, Value) {
    let names = || (0..).map(|nth| format!("field{nth}"));
    let required: Vec<_> = names().take(values.len()).collect();
    let properties: Map<_, _> = names().zip(schemas).collect();
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    (names().zip(values).collect(), schema)
}

#[test]
fn text_is_cut_at_line_ends_and_nothing_is_lost() {
    let mut paged = 0;
    for seed in 0..80 {
        let random = &mut Rng::with_seed(seed);
        let limit = limit(random);
        let texts: Vec<_> = (0..[1, 1, 3, 80][random.usize(..4)])
            .map(|nth| {
                let parts = random.usize(1..=2 * limit / (nth + 1));
                text(random, parts)
            })
            .collect();
        // Each block has a priority of its own, by which its pieces are known.
        let block = |(nth, text): (usize, &String)| {
            let block = match nth % 3 {
                2 => Contents::text("file:///a", text).into(),
                _ => Content::text(text),
            };
            block.priority(nth as f64 / 128.0)
        };
        let result = ToolResult::new(texts.iter().enumerate().map(block));
        let pages = read_all(&mut client(result, limit), limit);
        paged += usize::from(pages.len() > 1);

        let (mut rejoined, mut last) = (vec![String::new(); texts.len()], 0);
        for piece in content(&pages) {
            let nth = (piece["annotations"]["priority"].as_f64().unwrap() * 128.0) as usize;
            assert!(nth >= last, "seed {seed}");
            assert_eq!(piece["type"] == "resource", nth % 3 == 2, "seed {seed}");
            last = nth;
            let at = rejoined[nth].len();
            if at > 0 && !rejoined[nth].ends_with('\n') {
                let start = rejoined[nth].rfind('\n').map_or(0, |at| at + 1);
                let line = texts[nth][start..].split('\n').next().unwrap();
                assert!(line.len() > limit - 600, "seed {seed}: a short line was split");
                assert!(start + line.len() != at || !line.ends_with('\r'), "seed {seed}");
            }
            rejoined[nth] += text_of(piece);
        }
        assert!(rejoined == texts, "seed {seed}");
    }
    assert!(paged > 50, "{paged}");
}

#[test]
fn data_of_any_shape_fits_its_schema_and_nothing_is_lost() {
    let mut paged = 0;
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let limit = limit(random);
        let (values, schemas) = (0..random.usize(1..4)).map(|_| value(random, limit, 0)).unzip();
        let (whole, schema) = record(values, schemas);
        let mut result = data(&whole);
        let parts = random.usize(1..limit);
        let own = random.bool().then(|| format!("own {}", text(random, parts)));
        result.content.extend(own.iter().map(|text| Content::text(text).priority(1.0)));
        let demanded = schema.to_string().matches("\"field").count() / 2;

        let mut client = TestClient::new(server(giving(result).output_schema(schema), limit));
        let pages = read_all(&mut client, limit);
        if pages[0]["isError"] == true {
            assert!(
                demanded * 80 > limit - 400,
                "seed {seed}: a page has room for {demanded} fields"
            );
            assert!(rejoin(text_of(&blocks(&pages[0])[1]).parse().unwrap(), &pages) == whole);
            continue;
        }
        paged += usize::from(pages.len() > 1);
        let (published, first) =
            (&client.tools()[0]["outputSchema"], &pages[0]["structuredContent"]);
        assert!(jsonschema::is_valid(published, first), "seed {seed}: {}", pages[0]);
        assert!(rejoin(first.clone(), &pages) == whole, "seed {seed}");
        match own {
            None => assert_eq!(&shown(&pages[0]).parse::<Value>().unwrap(), first, "seed {seed}"),
            Some(own) => {
                let pieces = content(&pages).into_iter().filter(|it| it["annotations"].is_object());
                assert!(pieces.map(text_of).collect::<String>() == own, "seed {seed}");
            }
        }
    }
    assert!(paged > 80, "{paged}");
}

#[test]
fn find_gives_each_line_with_the_phrase_once_and_in_order() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let limit = limit(random);
        let lines: Vec<_> =
            (0..limit / 4).map(|_| text(random, 12).replace(['\r', '\n'], "")).collect();
        let mut client = client(ToolResult::new([lines.join("\n")]), limit);
        let first = client.call("long", ()).json().clone();
        let phrase = ["WORD", "É", "🦀日本", "\"\\", "a"][random.usize(..5)];

        let numbered = lines.iter().zip(1..).skip(text_of(&blocks(&first)[0]).lines().count());
        let holding = numbered.filter(|(line, _)| line.contains(&phrase.to_lowercase()));
        let expected: String = holding.map(|(line, nth)| format!("line {nth}: {line}\n")).collect();
        assert!(
            crate::finding::find(&mut client, &first, phrase, limit) == expected,
            "seed {seed}"
        );
    }
}
